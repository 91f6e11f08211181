import { isUtf8 } from "node:buffer";
import type { HeadObjectOutput } from "@aws-sdk/client-s3";
import mime from "mime";
import type { Attributes } from "../../src/ports/object-store.js";

export type AttributeHeaders = Pick<
  HeadObjectOutput,
  "ContentType" | "ContentEncoding" | "ContentDisposition" | "ContentLanguage" | "CacheControl" | "Metadata"
>;

const BEYOND_ASCII = /\P{ASCII}+/gu;

export function attributesOf(headers: AttributeHeaders): Attributes {
  return {
    contentType: headers.ContentType,
    contentEncoding: headers.ContentEncoding,
    contentDisposition: headers.ContentDisposition && decodeHeader(headers.ContentDisposition),
    contentLanguage: headers.ContentLanguage,
    cacheControl: headers.CacheControl,
    metadata: mapValues(headers.Metadata, decodeHeader),
  };
}

/** The SDK can sign only ASCII headers, so other text is encoded as S3 itself returns it. */
export function headersFor(key: string, attributes: Attributes): AttributeHeaders {
  return {
    ContentType: attributes.contentType ?? mime.getType(key) ?? "application/octet-stream",
    ContentEncoding: attributes.contentEncoding,
    ContentDisposition: attributes.contentDisposition?.replace(BEYOND_ASCII, encodeURIComponent),
    ContentLanguage: attributes.contentLanguage,
    CacheControl: attributes.cacheControl,
    Metadata: mapValues(attributes.metadata, encodeRfc2047),
  };
}

/** The content type, if it is the only attribute that the headers set. */
export function soleContentType({ ContentType, Metadata = {}, ...others }: AttributeHeaders): string | undefined {
  const isSole = Object.keys(Metadata).length === 0 && Object.values(others).every((value) => value === undefined);
  return isSole ? ContentType : undefined;
}

/** Node.js reads header bytes as Latin-1. */
function decodeHeader(value: string): string {
  const bytes = Buffer.from(value, "latin1");
  return isUtf8(bytes) ? bytes.toString() : value;
}

function encodeRfc2047(value: string): string {
  return value.search(BEYOND_ASCII) < 0 ? value : `=?UTF-8?B?${Buffer.from(value).toString("base64")}?=`;
}

function mapValues(
  record: Readonly<Record<string, string>> | undefined,
  change: (value: string) => string,
): Record<string, string> {
  return Object.fromEntries(Object.entries(record ?? {}).map(([name, value]) => [name, change(value)]));
}
