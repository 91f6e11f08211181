import type { Config, Route, Selected, Transfer } from "../../config/config.js";
import { backfillSchema } from "../../config/schema.js";
import { DEFAULTS, type Definition } from "../../domain/definition.js";
import { FreshetError } from "../../domain/errors.js";
import type { SourceSpec } from "../../ports/connector.js";
import type { Context } from "../context/context.js";
import { Job } from "../entity/job.js";
import type { Lease } from "../entity/lease.js";
import type { Placement, ShareTarget } from "../entity/placements.js";

const CONCURRENCY = 32;

const NO_SOURCE: SourceSpec = {
  holds: "tables",
  ttl: undefined,
  secrets: [],
  locate: () => ({ place: "", address: "" }),
  open: () => Promise.reject(new Error("A job at a place has no source")),
};

/**
 * Does `work` with a job that has a share and a target but no source. The entity needn't be in the config. With
 * `commits`, the job may commit under its definition, or else the live generation's, and keeps to the config's policies.
 */
export function withPlaceJob<Result>(
  context: Context,
  { names, place, live }: Placement,
  { shareName, share, target }: ShareTarget,
  lease: Lease | undefined,
  work: (job: Job) => Promise<Result>,
  commits?: { readonly definition: Definition | undefined },
): Promise<Result> {
  const known = context.config.transfers.find(({ name }) => name === names.transfer);
  const own = known?.entities.find(({ name }) => name === names.entity)?.route;
  const route: Route = {
    source: NO_SOURCE,
    sourceId: "",
    share,
    location: "",
    target,
    definition: {
      ...DEFAULTS,
      sourceLocation: "",
      pattern: "append",
      ...(commits?.definition ?? live?.definition),
      shareLocation: place,
    },
    reading: commits && own && !(own instanceof FreshetError) ? own.reading : {},
  };
  const entity = { name: names.entity, renamedFrom: undefined, enabled: true, backfillLabels: [], expect: {}, route };
  const transfer: Transfer = {
    name: names.transfer,
    renamedFrom: undefined,
    sourceName: "",
    shareName,
    schedule: undefined,
    timezone: "UTC",
    concurrency: known?.concurrency ?? CONCURRENCY,
    rateLimit: undefined,
    backfill: (commits && known?.backfill) ?? backfillSchema.parse({}),
    entities: [entity],
  };
  // A commit checks that the config still has the job's definition, which no config has of a place like this.
  const latestConfig = (): Config => ({ ...context.latestConfig(), transfers: [transfer] });
  return Job.with(
    commits ? { ...context, latestConfig } : context,
    { transfer, entity } satisfies Selected,
    lease,
    work,
  );
}
