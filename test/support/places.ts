import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { createBucket, type TestBucket } from "./minio.js";

/** A source or a share of files, as a test fills and inspects it without Freshet. */
export interface FilePlace {
  readonly settings: Record<string, unknown>;
  readonly bucket?: TestBucket;
  put(key: string, body: string | Uint8Array, modified?: Date): Promise<void>;
  remove(key: string): Promise<void>;
  /** Each file's text, by its key relative to `prefix`. */
  read(prefix?: string): Promise<Record<string, string>>;
}

export function folderPlace(home: string, name: string): FilePlace {
  const root = join(home, name);
  return {
    settings: { type: "local", path: `./${name}` },
    async put(key, body, modified) {
      mkdirSync(dirname(join(root, key)), { recursive: true });
      writeFileSync(join(root, key), body);
      if (modified) utimesSync(join(root, key), modified, modified);
    },
    remove: async (key) => rmSync(join(root, key), { recursive: true }),
    async read(prefix = "") {
      const folder = join(root, prefix);
      const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }).sort() : [];
      const files = names.filter((key) => statSync(join(folder, key)).isFile());
      return Object.fromEntries(files.map((key) => [key, readFileSync(join(folder, key), "utf8")]));
    },
  };
}

export async function bucketPlace(root: string, bucket?: TestBucket): Promise<FilePlace> {
  const own = bucket ?? (await createBucket());
  return {
    settings: { ...own.settings, prefix: root },
    bucket: own,
    put: (key, body, modified) => own.put(root + key, body, { modified }),
    remove: (key) => own.remove(root + key),
    async read(prefix = "") {
      const entry = async (key: string) => [key.slice((root + prefix).length), (await own.get(key)).toString()];
      return Object.fromEntries(await Promise.all((await own.keys(root + prefix)).map(entry)));
    },
  };
}
