import { FreshetError } from "../../src/domain/errors.js";
import type { ExpiryRule } from "../../src/domain/expiry-rule.js";
import type { SourceFile } from "../../src/domain/source-file.js";
import type {
  ByteRange,
  Content,
  Fence,
  FileRef,
  KeyFailure,
  ObjectStore,
  OpenOptions,
} from "../../src/ports/object-store.js";
import { ArchiveCheck } from "./archived.js";
import { Bucket } from "./bucket.js";
import { BufferPool } from "./buffer-pool.js";
import { ByteBudget } from "./byte-budget.js";
import { ConditionalWriter } from "./conditional-writer.js";
import { copyOnServer } from "./copy.js";
import { describeFile, download } from "./download.js";
import { isUnsupported } from "./errors.js";
import { refuseFolderMarker, requireHoldable } from "./keys.js";
import { readExpiryRules } from "./lifecycle.js";
import { listFiles } from "./listing.js";
import { eraseOldVersions } from "./old-versions.js";
import { presign } from "./presign.js";
import { removeFiles } from "./removal.js";
import { haveSameAccess, type S3Settings } from "./settings.js";
import { Shortcut } from "./shortcut.js";
import { abortUploads } from "./sweep.js";
import { DEFAULT_TUNING, type Tuning } from "./tuning.js";
import { type Upload, upload } from "./upload.js";
import { UploadLog } from "./upload-log.js";

interface Options extends OpenOptions {
  readonly tuning?: Partial<Tuning>;
  /**
   * Set for a share, where others may write too. Without it, every multipart upload here is assumed to be Freshet's.
   */
  readonly privatePlace?: ObjectStore;
}

/** A prefix of a bucket, on S3 or a store that speaks its protocol. */
export class S3Store implements ObjectStore {
  readonly versionsAreDigests = true;
  readonly #bucket: Bucket;
  readonly #conditional: ConditionalWriter;
  readonly #shortcut: Shortcut;
  readonly #archives: ArchiveCheck;
  readonly #uploadLog: UploadLog | undefined;
  readonly #concurrency: number;
  readonly #uploads: Omit<Upload, "key" | "fence">;
  readonly #copyBudget: ByteBudget;
  /** Sources that the server has refused to copy from, so that each further file isn't refused in turn. */
  readonly #uncopyable = new WeakSet<S3Store>();

  constructor(settings: S3Settings, options: Options) {
    const tuning = { ...DEFAULT_TUNING, ...options.tuning };
    this.#bucket = new Bucket(settings, tuning, options.signal);
    this.#conditional = new ConditionalWriter(this.#bucket);
    this.#shortcut = new Shortcut(this.#bucket);
    this.#archives = new ArchiveCheck(this.#bucket);
    this.#uploadLog = options.privatePlace && new UploadLog(this.#bucket, options.privatePlace);
    this.#concurrency = options.concurrency;
    this.#uploads = {
      bucket: this.#bucket,
      shortcut: this.#shortcut,
      log: this.#uploadLog,
      budget: new ByteBudget(tuning.uploadBudget),
      buffers: new BufferPool(tuning.uploadPartSize),
    };
    this.#copyBudget = new ByteBudget(tuning.copyBudget);
  }

  async *list(prefix: string): AsyncIterable<readonly SourceFile[]> {
    for await (const page of listFiles(this.#bucket, prefix)) yield page.map((file) => this.#archives.qualify(file));
  }

  async stat(key: string): Promise<SourceFile | undefined> {
    try {
      await requireHoldable(this.#bucket, key);
      const found = await describeFile(this.#bucket, key);
      return found && this.#archives.qualify(found.file);
    } catch (error) {
      if (error instanceof FreshetError && error.code === "badKey") return undefined;
      throw error;
    }
  }

  async read(file: FileRef): Promise<Content> {
    await requireHoldable(this.#bucket, file.key);
    return this.#archives.watch(download(this.#bucket, file));
  }

  isArchived(file: SourceFile): Promise<boolean> {
    return this.#archives.isArchived(file);
  }

  async write(key: string, open: () => Promise<Content>, fence?: Fence): Promise<void> {
    await requireHoldable(this.#bucket, key);
    await upload({ key, fence, ...this.#uploads }, open);
  }

  async writeIfAbsent(key: string, bytes: Uint8Array): Promise<boolean> {
    await requireHoldable(this.#bucket, key);
    refuseFolderMarker(this.#bucket, key, bytes.length);
    return this.#conditional.write(key, bytes);
  }

  async readRange(file: FileRef, range: ByteRange): Promise<Content> {
    await requireHoldable(this.#bucket, file.key);
    return download(this.#bucket, file, range);
  }

  async presign(key: string, lifetime: number): Promise<string> {
    await requireHoldable(this.#bucket, key);
    return presign(this.#bucket, key, lifetime);
  }

  async copyFrom(source: ObjectStore, file: FileRef, key: string, fence?: Fence): Promise<boolean> {
    if (!(source instanceof S3Store) || this.#uncopyable.has(source)) return false;
    if (!haveSameAccess(source.#bucket.settings, this.#bucket.settings)) return false;
    // AWS obeys conditions on the target of a copy in one request. MinIO obeys them only when parts are completed.
    const { settings, tuning } = this.#bucket;
    if (fence && settings.endpoint !== undefined && file.size <= tuning.copyPartSize) return false;
    await requireHoldable(source.#bucket, file.key);
    await requireHoldable(this.#bucket, key);
    refuseFolderMarker(this.#bucket, key, file.size);
    try {
      const to = { target: this.#bucket, shortcut: this.#shortcut, budget: this.#copyBudget, key, fence };
      await source.#archives.watch(copyOnServer({ source: source.#bucket, file, log: this.#uploadLog, ...to }));
      return true;
    } catch (error) {
      const isDenied = error instanceof FreshetError && error.code === "accessDenied";
      if (!isDenied && !isUnsupported(error)) throw error;
      this.#uncopyable.add(source);
      return false;
    }
  }

  remove(keys: readonly string[], onVersioned?: (key: string) => void): Promise<readonly KeyFailure[]> {
    return removeFiles(this.#bucket, keys, this.#concurrency, onVersioned);
  }

  async eraseOldVersions(prefix: string, isDue: (key: string) => boolean): Promise<number> {
    const others = await eraseOldVersions(this.#bucket, prefix, isDue);
    await this.#uploadLog?.eraseOldVersions();
    return others;
  }

  expiryRules(): Promise<readonly ExpiryRule[]> {
    return readExpiryRules(this.#bucket);
  }

  sweep(prefix: string): Promise<void> {
    return this.#uploadLog?.sweep(prefix) ?? abortUploads(this.#bucket, prefix);
  }

  close(): void {
    this.#bucket.close();
  }
}
