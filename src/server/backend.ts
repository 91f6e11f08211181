import {
  type ConfigEditor,
  type FailureLog,
  type FreshetOptions,
  openConfigEditor,
  openFailureLog,
  openService,
  openTokens,
  type Service,
  type TokenKeeper,
} from "../index.js";

export interface BackendOptions extends FreshetOptions {
  readonly log: NonNullable<FreshetOptions["log"]>;
  readonly readOnlyConfig?: boolean;
}

/** The parts of the library that the server calls. */
export interface Backend {
  readonly service: Service;
  readonly editor: ConfigEditor;
  readonly tokens: TokenKeeper;
  readonly logFailure: FailureLog;
  readonly readOnlyConfig: boolean;
}

export function openBackend({ readOnlyConfig = false, ...options }: BackendOptions): Backend {
  return {
    service: openService(options),
    editor: openConfigEditor(options),
    tokens: openTokens(options),
    logFailure: openFailureLog(options),
    readOnlyConfig,
  };
}
