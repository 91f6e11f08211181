import { SingleBar } from "cli-progress";
import { sizeOf } from "../domain/phrases.js";
import type { Progress } from "../index.js";
import { printable } from "./views/text.js";

/** A file costs about as much as this many bytes, so that the bar moves evenly through small files and large. */
const BYTES_PER_FILE = 64 * 1024;

export function progressBar(stream: NodeJS.WriteStream): Progress {
  const bar = new SingleBar({
    stream,
    format: "{label} {bar} {percentage}% | {files} files | {rate}/s | ETA {eta_formatted}",
    barsize: 24,
    barCompleteChar: "█",
    barIncompleteChar: "░",
    etaBuffer: 1000,
    clearOnComplete: true,
    linewrap: true,
  });
  let tally = { files: 0, bytes: 0, of: 0, since: 0 };
  const figures = (): object => ({
    files: `${Math.min(tally.files, tally.of)}/${tally.of}`,
    rate: sizeOf((tally.bytes * 1000) / Math.max(1, Date.now() - tally.since)),
  });
  return {
    start(label, { files, bytes }): void {
      bar.stop();
      tally = { files: 0, bytes: 0, of: files, since: Date.now() };
      if (files > 0) bar.start(bytes + files * BYTES_PER_FILE, 0, { label: printable(label), ...figures() });
    },
    advance(bytes): void {
      tally.files++;
      tally.bytes += bytes;
      bar.update(Math.min(bar.getTotal(), tally.bytes + tally.files * BYTES_PER_FILE), figures());
    },
    stop: () => bar.stop(),
  };
}
