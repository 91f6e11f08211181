import { GetBucketLifecycleConfigurationCommand, type LifecycleRule } from "@aws-sdk/client-s3";
import type { ExpiryRule } from "../../src/domain/expiry-rule.js";
import type { Bucket } from "./bucket.js";
import { faultOf, isUnsupported } from "./errors.js";
import { isArchiveClass } from "./storage-class.js";

/** By default AWS moves no smaller object to another storage class, unless the rule has a size filter. */
const SMALLEST_MOVED = 128 * 1024;

export async function readExpiryRules(bucket: Bucket): Promise<ExpiryRule[]> {
  const { bucket: Bucket, prefix } = bucket.settings;
  try {
    const answer = await bucket.call(`Reading the lifecycle rules of s3://${Bucket}`, (client, options) =>
      client.send(new GetBucketLifecycleConfigurationCommand({ Bucket }), options),
    );
    const sparesSmall = answer.TransitionDefaultMinimumObjectSize === "all_storage_classes_128K";
    return (answer.Rules ?? []).flatMap((rule, index) => toExpiryRules(rule, index, prefix, sparesSmall));
  } catch (error) {
    if (faultOf(error)?.code === "NoSuchLifecycleConfiguration" || isUnsupported(error)) return [];
    throw error;
  }
}

/** What a rule does to current files under `root`: it may remove them, and it may make them unreadable. */
function toExpiryRules(rule: LifecycleRule, index: number, root: string, sparesSmall: boolean): ExpiryRule[] {
  const { Filter: filter } = rule;
  // Some stores send empty elements for the forms that a rule doesn't use.
  const prefix = filter?.And?.Prefix || filter?.Prefix || rule.Prefix || "";
  const reachesRoot = prefix.startsWith(root) || root.startsWith(prefix);
  if (rule.Status !== "Enabled" || !reachesRoot) return [];
  const largerThan = filter?.And?.ObjectSizeGreaterThan ?? filter?.ObjectSizeGreaterThan;
  const smallerThan = filter?.And?.ObjectSizeLessThan || filter?.ObjectSizeLessThan;
  const scope = {
    id: rule.ID || `rule ${index + 1}`,
    prefix: prefix.slice(root.length),
    ...(largerThan === undefined ? {} : { largerThan }),
    ...(smallerThan ? { smallerThan } : {}),
    tagged: Boolean(filter?.Tag?.Key || filter?.And?.Tags?.length),
  };

  const { Days: days, Date: date } = rule.Expiration ?? {};
  const rules: ExpiryRule[] = [];
  if (date || days) rules.push({ ...scope, expires: date ? { at: date.getTime() } : { afterDays: days ?? 0 } });
  // A listing shows what a tagged rule has archived, so its transitions are left out rather than make every file's TTL
  // unknown.
  if (scope.tagged) return rules;
  const minimum = sparesSmall && largerThan === undefined && !smallerThan ? { largerThan: SMALLEST_MOVED - 1 } : {};
  for (const { StorageClass, Days = 0, Date: at } of rule.Transitions ?? []) {
    if (!isArchiveClass(StorageClass)) continue;
    rules.push({ ...scope, ...minimum, expires: at ? { at: at.getTime() } : { afterDays: Days } });
  }
  return rules;
}
