import { storedUnder } from "../../../../domain/column-renames.js";
import { type Entry, entriesByFile, withTerms } from "../../../../domain/contents.js";
import type { Definition } from "../../../../domain/definition.js";
import type { Generation } from "../../../../domain/generation.js";
import { isSameFile } from "../../../../domain/ledger.js";
import { relocation } from "../../../../domain/relocation.js";
import type { SourceFile } from "../../../../domain/source-file.js";
import { readingOf } from "../../../archive/demand.js";
import { inParallel } from "../../../connections/parallel.js";
import type { Job } from "../../../entity/job.js";
import type { RecoverySource } from "../../../pipeline/recovery.js";
import type { Load } from "../../../pipeline/worklist.js";
import { Executor } from "../../../tasks/executor.js";
import type { SourceFolder } from "../source-folder.js";
import { type ArchivedFile, FileReader } from "./file-reader.js";

/** Reads again the files of lost entries, where the source still has them as they were delivered. */
export function recoveryFromFiles(job: Job, source: SourceFolder): RecoverySource {
  /** Reads the files of some entries that `isWanted` accepts. Gives them by the keys that the entries have. */
  async function read(
    generation: Generation,
    definition: Definition,
    entries: readonly Entry[],
    isWanted: (file: SourceFile, entry: Entry) => boolean,
  ): Promise<Map<string | null, ArchivedFile>> {
    const { sourceLocation } = job.route.definition;
    const { rekey } = relocation(generation.definition.sourceLocation, sourceLocation);
    const { files, selection } = await source.listingToReread();
    const loads = job.spillMap<Load>();
    const delivered = new Map<string, string>();
    await inParallel([...entriesByFile(entries)], job.transfer.concurrency, async ([name, own]) => {
      if (name === null) return;
      const key = rekey(name) ?? name;
      const file = selection.selects(key) ? files.get(key) : await source.stat(key);
      if (!file || !own.some((entry) => isWanted(file, entry))) return;
      loads.add({ ...file, slice: "" });
      delivered.set(key, name);
    });
    const select = [...new Set([...new Set(entries.map(({ terms }) => terms))].flatMap(({ columns }) => columns))];
    const reading = { ...definition, sourceLocation, select };
    const spec = { kind: "sync", trigger: null, definition: reading, given: {}, stored: [] } as const;
    const run = { job, attempt: { spec, executor: new Executor() } };
    const reader = new FileReader(run, { existing: generation.columns, live: generation, skipBadFiles: true });
    await inParallel(await reader.unread({ loads }), reader.atOnce, (unit) => reader.read(unit));
    return new Map((await reader.settle()).files.map((file) => [delivered.get(file.key) ?? file.key, file]));
  }

  return {
    async readAgain(generation, lost): Promise<Entry[]> {
      const chunks = job.archive.chunksOf(lost);
      const whole = lost.filter(({ chunk }) => chunks.get(chunk)?.source);
      const known = new Map(usedDefinitions(job, generation).map((one) => [readingOf(one), one]));
      const definitionOf = ({ chunk }: Entry): Definition =>
        known.get(chunks.get(chunk)?.source?.reading ?? "") ?? generation.definition;
      const found: Entry[][] = [];
      for (const definition of new Set(whole.map(definitionOf))) {
        const entries = whole.filter((entry) => definitionOf(entry) === definition);
        // A file that was only touched or copied has another version, so its digest decides.
        const mayBeSame = ({ size }: SourceFile, { chunk }: Entry): boolean => size === chunks.get(chunk)?.source?.size;
        const files = await read(generation, definition, entries, mayBeSame);
        found.push(
          entries.flatMap((entry) => {
            const [now, before] = [files.get(entry.file)?.chunk, chunks.get(entry.chunk)];
            return now && now.digest === before?.digest && now.rows === before.rows ? { ...entry, chunk: now.id } : [];
          }),
        );
      }
      return found.flat();
    },

    async candidates(live, lost): Promise<Entry[]> {
      const ledger = job.state.ledger(live.id);
      const files = await read(live, live.definition, lost, (file, entry) => {
        const record = ledger.get(entry.file ?? "");
        return record !== undefined && record.skipped === null && isSameFile(record, file);
      });
      const latest = new Map(lost.toSorted((a, b) => a.sequence - b.sequence).map((entry) => [entry.file, entry]));
      const plain = withTerms([...latest.values()], ({ columns, where, settled }) => ({
        columns,
        ...storedUnder(live.definition.rename),
        where: settled ? { ...live.definition.where, ...where } : where,
      }));
      return plain.flatMap((entry) => {
        const chunk = files.get(entry.file)?.chunk;
        return chunk ? job.archive.newEntry({ ...entry, chunk: chunk.id }) : [];
      });
    },
  };
}

/** The definitions that a generation's files may have been read under. Its own comes last. */
export function usedDefinitions({ state, route }: Job, { id, definition }: Generation): Definition[] {
  const mixed = state.generations
    .evidence(id)
    .flatMap((item) => (item.code === "mixedData" ? { ...definition, [item.field]: item.value } : []));
  const { fileOptions, columns, version } = route.definition;
  return [...mixed, { ...definition, fileOptions, columns, version }, definition];
}
