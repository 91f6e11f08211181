import type { _Object, ListObjectsV2Output } from "@aws-sdk/client-s3";
import { SaxesParser } from "saxes";

const UTC_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,3})?Z$/;
const DIGITS = /^\d+$/;
const BOOLEAN = /^(true|false)$/;

/** The parts of an answer to ListObjectsV2 that a listing uses. */
export type ListingAnswer = Pick<
  ListObjectsV2Output,
  "Contents" | "EncodingType" | "IsTruncated" | "NextContinuationToken"
>;

/**
 * Parses an answer for a fraction of what the SDK's deserializer costs. Gives undefined for anything but a well-formed
 * page with its values spelled as S3 spells them. The SDK must then parse it, or explain it.
 */
export function parseListingAnswer(xml: string): ListingAnswer | undefined {
  const parser = new SaxesParser({ position: false });
  const objects: _Object[] = [];
  const answer: ListingAnswer = { Contents: objects };
  let object: _Object | undefined;
  let [depth, text] = [0, ""];
  const addText = (piece: string): void => {
    text += piece;
  };
  parser.on("text", addText);
  parser.on("cdata", addText);
  parser.on("opentag", ({ name }) => {
    if (++depth === 1 && name !== "ListBucketResult") throw new Error("Not a page");
    if (depth === 2) object = name === "Contents" ? {} : undefined;
    text = "";
  });
  parser.on("closetag", ({ name }) => {
    if (--depth > 1) {
      if (object) setObjectField(object, name, text);
    } else if (depth === 1) {
      if (object) objects.push(object);
      else setPageField(answer, name, text);
    }
  });
  try {
    parser.write(xml).close();
    return answer;
  } catch {
    return undefined;
  }
}

function setObjectField(object: _Object, name: string, text: string): void {
  if (name === "Key") object.Key = text;
  else if (name === "LastModified") object.LastModified = timeOf(text);
  else if (name === "ETag") object.ETag = text;
  else if (name === "Size") object.Size = Number(spelled(text, DIGITS));
  else if (name === "StorageClass") object.StorageClass = text as _Object["StorageClass"];
  else if (name === "IsRestoreInProgress") object.RestoreStatus = { IsRestoreInProgress: isTrue(text) };
  else if (name === "RestoreStatus") object.RestoreStatus ??= {};
}

function setPageField(answer: ListingAnswer, name: string, text: string): void {
  if (name === "IsTruncated") answer.IsTruncated = isTrue(text);
  else if (name === "NextContinuationToken") answer.NextContinuationToken = text;
  else if (name === "EncodingType") answer.EncodingType = text as ListingAnswer["EncodingType"];
}

function timeOf(text: string): Date {
  const time = new Date(spelled(text, UTC_TIME));
  if (Number.isNaN(time.getTime())) throw new Error("Not a time");
  return time;
}

function isTrue(text: string): boolean {
  return spelled(text, BOOLEAN) === "true";
}

function spelled(text: string, form: RegExp): string {
  if (!form.test(text)) throw new Error("Not S3's spelling");
  return text;
}
