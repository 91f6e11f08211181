import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** An endpoint that the AWS variables or the shared config file give, as it was written. */
export interface ConfiguredEndpoint {
  readonly url: string;
  /** Where it was found, for messages. */
  readonly origin: string;
}

type Section = ReadonlyMap<string, string>;

/**
 * The endpoint for S3, in the order of precedence that AWS documents. The SDK finds it only once a request is made,
 * which is too late for a store's location.
 */
export function configuredEndpoint(profileName: string | undefined): ConfiguredEndpoint | undefined {
  const { env } = process;
  const name = profileName ?? (env.AWS_PROFILE || "default");
  const config = readSections(env.AWS_CONFIG_FILE || "~/.aws/config");
  const profile = new Map([
    ...(config.get(`profile ${name}`) ?? (name === "default" ? config.get(name) : undefined) ?? []),
    ...(readSections(env.AWS_SHARED_CREDENTIALS_FILE || "~/.aws/credentials").get(name) ?? []),
  ]);
  const ignores = env.AWS_IGNORE_CONFIGURED_ENDPOINT_URLS || profile.get("ignore_configured_endpoint_urls");
  if (ignores?.toLowerCase() === "true") return undefined;

  for (const origin of ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]) {
    const url = env[origin];
    if (url) return { url, origin };
  }
  const url = config.get(`services ${profile.get("services")}`)?.get("s3.endpoint_url") ?? profile.get("endpoint_url");
  return url === undefined ? undefined : { url, origin: `endpoint_url of the AWS profile "${name}"` };
}

/** Whether a URL is one of AWS's own, such as a FIPS or VPC endpoint, and so leads to the same buckets. */
export function isAwsEndpoint(url: string): boolean {
  return /\.amazonaws\.com(\.cn)?$/.test(new URL(url).hostname);
}

/** The sections of one of AWS's shared files. A nested setting is named `outer.inner`. An unreadable file has none. */
function readSections(path: string): Map<string, Section> {
  const sections = new Map<string, Map<string, string>>();
  let section = new Map<string, string>();
  let outer: string | undefined;
  for (const line of readOrEmpty(path.startsWith("~/") ? join(homedir(), path.slice(2)) : path).split(/\r?\n/)) {
    const content = line.replace(/(^|\s)[;#].*/, "").trim();
    const equals = content.indexOf("=");
    if (content.startsWith("[") && content.endsWith("]")) {
      const title = content.slice(1, -1).trim().replace(/\s+/, " ").replace(/["']/g, "");
      section = sections.get(title) ?? new Map();
      sections.set(title, section);
      outer = undefined;
    } else if (equals > 0) {
      const [key, value] = [content.slice(0, equals).trim(), content.slice(equals + 1).trim()];
      if (!/^\s/.test(line)) outer = undefined;
      if (value === "") outer = key;
      else section.set(outer === undefined ? key : `${outer}.${key}`, value);
    }
  }
  return sections;
}

function readOrEmpty(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}
