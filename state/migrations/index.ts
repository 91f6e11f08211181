import { initial } from "./001-initial.js";
import { backfillRecords } from "./002-backfill-records.js";
import { service } from "./003-service.js";
import { withheldColumns } from "./004-withheld-columns.js";
import { recipients } from "./005-recipients.js";
import { flagDescriptions } from "./006-flag-descriptions.js";
import { unrecordedEndpoints } from "./007-unrecorded-endpoints.js";
import { unrecordedRemovals } from "./008-unrecorded-removals.js";
import { archive } from "./009-archive.js";
import { changeLogs } from "./010-change-logs.js";
import { receipts } from "./011-receipts.js";
import { maskedColumns } from "./012-masked-columns.js";
import { openingReceipts } from "./013-opening-receipts.js";
import { erasures } from "./014-erasures.js";
import { alertTexts } from "./015-alert-texts.js";
import { backfillAdvice } from "./016-backfill-advice.js";

/** The migrations, in order. A database's `user_version` is how many it has had. Never edit a released one. */
export const MIGRATIONS: readonly string[] = [
  initial,
  backfillRecords,
  service,
  withheldColumns,
  recipients,
  flagDescriptions,
  unrecordedEndpoints,
  unrecordedRemovals,
  archive,
  changeLogs,
  receipts,
  maskedColumns,
  openingReceipts,
  erasures,
  alertTexts,
  backfillAdvice,
];
