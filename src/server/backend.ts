import {
  type ConfigEditor,
  type DatasetEditor,
  type FailureLog,
  openConfigEditor,
  openDatasetEditor,
  openFailureLog,
  openRecipients,
  openService,
  openSharing,
  openTokens,
  openTransferAdder,
  type RecipientKeeper,
  type Service,
  type Sharing,
  type SharingOptions,
  type TokenKeeper,
  type TransferAdder,
} from "../index.js";

export interface BackendOptions extends SharingOptions {
  readonly log: NonNullable<SharingOptions["log"]>;
  readonly readOnlyConfig?: boolean;
}

/** The parts of the library that the server calls. */
export interface Backend {
  readonly service: Service;
  readonly editor: ConfigEditor;
  readonly datasetEditor: DatasetEditor;
  readonly adder: TransferAdder;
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
    datasetEditor: openDatasetEditor(options),
    adder: openTransferAdder(options),
    tokens: openTokens(options),
    recipients: openRecipients(options),
    sharing: openSharing(options),
    logFailure: openFailureLog(options),
    readOnlyConfig,
  };
}
