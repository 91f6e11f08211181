import { GetBucketLifecycleConfigurationCommand, type LifecycleRule } from "@aws-sdk/client-s3";
import type { ExpiryRule } from "../../src/domain/expiry-rule.js";
import type { Bucket } from "./bucket.js";
import { faultOf, isUnsupported } from "./errors.js";

export async function readExpiryRules(bucket: Bucket): Promise<ExpiryRule[]> {
  const { bucket: Bucket, prefix } = bucket.settings;
  try {
    const { Rules = [] } = await bucket.call(`Reading the lifecycle rules of s3://${Bucket}`, (client, options) =>
      client.send(new GetBucketLifecycleConfigurationCommand({ Bucket }), options),
    );
    return Rules.flatMap((rule, index) => toExpiryRule(rule, index, prefix) ?? []);
  } catch (error) {
    if (faultOf(error)?.code === "NoSuchLifecycleConfiguration" || isUnsupported(error)) return [];
    throw error;
  }
}

/** Undefined for a rule that removes no current file under `root`. */
function toExpiryRule(rule: LifecycleRule, index: number, root: string): ExpiryRule | undefined {
  const { Days: afterDays, Date: date } = rule.Expiration ?? {};
  const expires = date ? { at: date.getTime() } : afterDays ? { afterDays } : undefined;
  const { Filter: filter } = rule;
  // Some stores send empty elements for the forms that a rule doesn't use.
  const prefix = filter?.And?.Prefix || filter?.Prefix || rule.Prefix || "";
  const reachesRoot = prefix.startsWith(root) || root.startsWith(prefix);
  if (rule.Status !== "Enabled" || expires === undefined || !reachesRoot) return undefined;
  const largerThan = filter?.And?.ObjectSizeGreaterThan ?? filter?.ObjectSizeGreaterThan;
  const smallerThan = filter?.And?.ObjectSizeLessThan || filter?.ObjectSizeLessThan;
  return {
    id: rule.ID || `rule ${index + 1}`,
    prefix: prefix.slice(root.length),
    ...(largerThan === undefined ? {} : { largerThan }),
    ...(smallerThan ? { smallerThan } : {}),
    tagged: Boolean(filter?.Tag?.Key || filter?.And?.Tags?.length),
    expires,
  };
}
