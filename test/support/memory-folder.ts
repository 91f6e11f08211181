import { accessSync, constants, statfsSync } from "node:fs";

export const MEMORY_FOLDER = "/dev/shm";
const ROOM_NEEDED = 4e9;

/**
 * Puts temporary files in memory, where there is room and `TMPDIR` names no other place. The tests flush thousands of
 * small files, and on a disk they would spend much of their time waiting for that.
 */
export function preferMemoryFolder(): void {
  try {
    accessSync(MEMORY_FOLDER, constants.W_OK);
  } catch {
    return;
  }
  const { bavail, bsize } = statfsSync(MEMORY_FOLDER);
  if (bavail * bsize >= ROOM_NEEDED) process.env.TMPDIR ||= MEMORY_FOLDER;
}
