import { CopyObjectCommand, UploadPartCopyCommand } from "@aws-sdk/client-s3";
import type { Fence, FileRef } from "../../src/ports/object-store.js";
import { headersFor } from "./attributes.js";
import type { Bucket } from "./bucket.js";
import type { ByteBudget } from "./byte-budget.js";
import { payerHeader } from "./client.js";
import { describeFile } from "./download.js";
import { required, S3Fault } from "./errors.js";
import { asHeaders, passFence } from "./fence.js";
import { copySourceOf } from "./keys.js";
import { writeInParts } from "./multipart.js";
import type { Shortcut } from "./shortcut.js";
import type { UploadLog } from "./upload-log.js";
import { ifMatch, requireVersion } from "./versions.js";

/** A copy that fails can still answer 200, with an error in its body. */
const COPIED = /<CopyObjectResult[\s>].*<ETag>[^<]+<\/ETag>.*<\/CopyObjectResult>\s*$/s;

export interface Copy {
  readonly source: Bucket;
  readonly file: FileRef;
  readonly target: Bucket;
  readonly shortcut: Shortcut;
  readonly key: string;
  readonly budget: ByteBudget;
  readonly fence: Fence | undefined;
  readonly log: UploadLog | undefined;
}

/** Has the store copy a file itself, with its attributes. */
export function copyOnServer(copy: Copy): Promise<void> {
  const { source, file, target, key } = copy;
  const action = `Copying ${source.urlOf(file.key)} to ${target.urlOf(key)}`;
  if (file.size > target.tuning.copyPartSize) return target.call(action, () => copyInParts(copy, action));
  return copy.budget.spend(file.size, () => copyWhole(copy, action));
}

async function copyWhole({ source, file, target, shortcut, key, fence }: Copy, action: string): Promise<void> {
  const input = {
    RequestPayer: payerFor(source),
    CopySource: copySourceOf(source, file.key),
    CopySourceIfMatch: ifMatch(file.version),
    // Tags aren't copied, here or in any other kind of write: they would reach consumers, and could set off the share's
    // lifecycle rules.
    TaggingDirective: "REPLACE",
    ...target.locate(key),
    ...target.writeOptions,
  } as const;
  const headers = {
    "x-amz-copy-source": input.CopySource,
    ...(input.CopySourceIfMatch && { "x-amz-copy-source-if-match": input.CopySourceIfMatch }),
    "x-amz-tagging-directive": input.TaggingDirective,
    ...payerHeader(source.settings),
    ...asHeaders(passFence(fence)),
  };
  if (await shortcut.put({ key, headers, isDone: (_, body) => COPIED.test(body) })) return;
  await target.call(action, async (client, options) => {
    const command = new CopyObjectCommand({ ...input, ...passFence(fence) });
    required((await client.send(command, options)).CopyObjectResult?.ETag, "ETag");
  });
}

/** One Requester Pays header covers both buckets of a copy. */
function payerFor(source: Bucket): "requester" | undefined {
  return source.settings.requesterPays ? "requester" : undefined;
}

async function copyInParts({ source, file, target, key, budget, fence, log }: Copy, action: string): Promise<void> {
  const found = await describeFile(source, file.key);
  if (found === undefined) throw new S3Fault("NoSuchKey", "the store no longer has it");
  requireVersion(found.file.version, file.version);
  const from = {
    CopySource: copySourceOf(source, file.key),
    CopySourceIfMatch: ifMatch(found.file.version),
    RequestPayer: payerFor(source),
  };
  await writeInParts(target, {
    action,
    key,
    headers: headersFor(key, found.attributes),
    size: found.file.size,
    partSize: target.tuning.copyPartSize,
    budget,
    fence,
    log,
    async prepare(part) {
      const input = { ...part.target, ...from, CopySourceRange: `bytes=${part.start}-${part.start + part.length - 1}` };
      return () =>
        target.call(action, async (client, options) =>
          required((await client.send(new UploadPartCopyCommand(input), options)).CopyPartResult?.ETag, "ETag"),
        );
    },
  });
}
