import { createHash } from "node:crypto";
import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { answerS3Error, type LoopbackServer, serveOnLoopback } from "./loopback.js";
import { createBucketAt, type TestBucket } from "./test-bucket.js";

interface StoredFile {
  readonly body: Buffer;
  readonly etag: string;
  readonly modified: Date;
  readonly attributes: IncomingHttpHeaders;
}

type Files = Map<string, StoredFile>;

export interface MemoryS3 extends LoopbackServer {
  createBucket(): Promise<TestBucket>;
}

const ATTRIBUTE = /^(content-(type|encoding|disposition|language)$|cache-control$|x-amz-meta-)/;
const ENTITIES: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };

/**
 * A stand-in for S3 that holds any key, as S3 does and MinIO doesn't, and lists in byte order. It checks no
 * signature, and has no multipart uploads or lifecycle rules.
 */
export async function startMemoryS3({ pageSize = 1000 } = {}): Promise<MemoryS3> {
  const buckets = new Map<string, Files>();

  const server = await serveOnLoopback(async (request, response) => {
    const { method, headers } = request;
    // Not through URL, which would resolve ".." segments.
    const [path = "", search] = (request.url ?? "").split("?");
    const [name, key] = splitPath(path);
    const query = new URLSearchParams(search);
    const body = await buffer(request);
    const files = buckets.get(name);

    if (["lifecycle", "uploads", "uploadId"].some((feature) => query.has(feature))) {
      return answerS3Error(response, 501, "NotImplemented");
    }
    if (method === "PUT" && key === "") {
      buckets.set(name, new Map());
      return void response.end();
    }
    if (!files) return answerS3Error(response, 404, "NoSuchBucket");
    if (method === "GET" && key === "") return void response.end(listPage(files, query, pageSize));
    if (method === "POST" && query.has("delete")) return removeBatch(files, body.toString(), response);
    if (method === "DELETE") {
      files.delete(key);
      return void response.writeHead(204).end();
    }
    if (method === "PUT" && headers["x-amz-copy-source"]) {
      const [sourceBucket, sourceKey] = splitPath(String(headers["x-amz-copy-source"]));
      const file = find(buckets.get(sourceBucket), sourceKey, headers["x-amz-copy-source-if-match"], response);
      if (!file) return;
      files.set(key, { ...file, modified: new Date() });
      return void response.end(`<CopyObjectResult><ETag>${file.etag}</ETag></CopyObjectResult>`);
    }
    if (method === "PUT") {
      const file = toFile(body, headers);
      files.set(key, file);
      return void response.writeHead(200, { etag: file.etag }).end();
    }
    const file = find(files, key, headers["if-match"], response);
    if (!file) return;
    const status = {
      etag: file.etag,
      "content-length": file.body.length,
      "last-modified": file.modified.toUTCString(),
    };
    response.writeHead(200, { ...file.attributes, ...status }).end(file.body);
  });

  const access = {
    region: "us-east-1",
    endpoint: server.endpoint,
    accessKeyId: "any-key",
    secretAccessKey: "any-secret",
  };
  return { ...server, createBucket: () => createBucketAt(access) };
}

function splitPath(path: string): [bucket: string, key: string] {
  const [bucket = "", ...segments] = path.replace(/^\//, "").split("/");
  return [bucket, decodeURIComponent(segments.join("/"))];
}

function toFile(body: Buffer, headers: IncomingHttpHeaders): StoredFile {
  const backdated = headers["x-minio-source-mtime"];
  return {
    body,
    etag: `"${createHash("md5").update(body).digest("hex")}"`,
    modified: backdated ? new Date(String(backdated)) : new Date(),
    attributes: Object.fromEntries(Object.entries(headers).filter(([name]) => ATTRIBUTE.test(name))),
  };
}

/** Answers with the error itself when there is no such version. */
function find(files: Files | undefined, key: string, etag: unknown, response: ServerResponse): StoredFile | undefined {
  const file = files?.get(key);
  if (!file) answerS3Error(response, 404, "NoSuchKey");
  else if (etag !== undefined && etag !== file.etag) answerS3Error(response, 412, "PreconditionFailed");
  else return file;
  return undefined;
}

function listPage(files: Files, query: URLSearchParams, pageSize: number): string {
  const after = Buffer.from(query.get("continuation-token") ?? "", "hex");
  const remaining = [...files]
    .filter(([key]) => key.startsWith(query.get("prefix") ?? "") && Buffer.from(key).compare(after) > 0)
    .sort(([one], [other]) => Buffer.from(one).compare(Buffer.from(other)));
  const page = remaining.slice(0, Math.min(pageSize, Number(query.get("max-keys") ?? pageSize)));
  const truncated = page.length < remaining.length;
  const encoded = query.get("encoding-type") === "url";
  const contents = page.map(
    ([key, file]) =>
      `<Contents><Key>${encoded ? encodeURIComponent(key).replaceAll("%20", "+") : escapeXml(key)}</Key>` +
      `<LastModified>${file.modified.toISOString()}</LastModified>` +
      `<ETag>${file.etag}</ETag><Size>${file.body.length}</Size></Contents>`,
  );
  const token = Buffer.from(page.at(-1)?.[0] ?? "").toString("hex");
  return [
    `<ListBucketResult><IsTruncated>${truncated}</IsTruncated>`,
    truncated ? `<NextContinuationToken>${token}</NextContinuationToken>` : "",
    encoded ? "<EncodingType>url</EncodingType>" : "",
    ...contents,
    "</ListBucketResult>",
  ].join("");
}

function removeBatch(files: Files, xml: string, response: ServerResponse): void {
  const keys = [...xml.matchAll(/<Key>(.*?)<\/Key>/gs)].map(([, key = ""]) => unescapeXml(key));
  const isBeyondXml = (character: string) => character < " " && !"\t\r\n".includes(character);
  if (keys.some((key) => [...key].some(isBeyondXml))) {
    answerS3Error(response, 400, "MalformedXML");
    return;
  }
  for (const key of keys) files.delete(key);
  response.end(
    `<DeleteResult>${keys.map((key) => `<Deleted><Key>${escapeXml(key)}</Key></Deleted>`).join("")}</DeleteResult>`,
  );
}

function escapeXml(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

function unescapeXml(text: string): string {
  return text.replace(/&(?:#x(\w+)|(\w+));/g, (_, hex, name) =>
    hex ? String.fromCodePoint(Number.parseInt(hex, 16)) : (ENTITIES[name] ?? ""),
  );
}
