import {
  type ConfigEditor,
  type FailureLog,
  openConfigEditor,
  openFailureLog,
  openRecipients,
  openService,
  openSharing,
  openTokens,
  type RecipientKeeper,
  type Service,
  type Sharing,
  type SharingOptions,
  type TokenKeeper,
} from "../index.js";

export interface BackendOptions extends SharingOptions {
  readonly log: NonNullable<SharingOptions["log"]>;
  readonly readOnlyConfig?: boolean;
}

/** The parts of the library that the server calls. */
export interface Backend {
  readonly service: Service;
  readonly editor: ConfigEditor;
  readonly tokens: TokenKeeper;
  readonly recipients: RecipientKeeper;
  readonly sharing: Sharing;
  readonly logFailure: FailureLog;
  readonly readOnlyConfig: boolean;
}

export function openBackend({ readOnlyConfig = false, ...options }: BackendOptions): Backend {
  return {
    service: openService(options),
    editor: openConfigEditor(options),
    tokens: openTokens(options),
    recipients: openRecipients(options),
    sharing: openSharing(options),
    logFailure: openFailureLog(options),
    readOnlyConfig,
  };
}
