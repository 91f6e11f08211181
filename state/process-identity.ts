import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { systemCode } from "../src/domain/errors.js";

export interface ProcessIdentity {
  readonly host: string;
  /** The PID namespace. Two containers can share a host name and not see each other's processes. */
  readonly namespace: string;
  readonly pid: number;
  /** The boot id and start time, which tell the process from a later one with the same pid. Null without `/proc`. */
  readonly started: string | null;
}

export function thisProcess(): ProcessIdentity {
  const namespace = orNull(() => readlinkSync("/proc/self/ns/pid")) ?? "";
  return { host: hostname(), namespace, pid: process.pid, started: statusOf(process.pid)?.started ?? null };
}

/** Undefined for a process on another host or in another PID namespace. */
export function isAlive(other: ProcessIdentity): boolean | undefined {
  const { host, namespace } = thisProcess();
  if (other.host !== host || other.namespace !== namespace) return undefined;
  try {
    process.kill(other.pid, 0);
  } catch (error) {
    if (systemCode(error) === "ESRCH") return false;
  }
  const status = statusOf(other.pid);
  return status === null || (!status.zombie && status.started === other.started);
}

function statusOf(pid: number): { readonly zombie: boolean; readonly started: string } | null {
  return orNull(() => {
    // The fields after the command's name, which may itself hold spaces and brackets: see proc_pid_stat(5).
    const fields = readFileSync(`/proc/${pid}/stat`, "utf8")
      .replace(/^.*\) /s, "")
      .split(" ");
    const boot = readFileSync("/proc/sys/kernel/random/boot_id", "utf8").trim();
    return { zombie: fields[0] === "Z", started: `${boot}/${fields[19]}` };
  });
}

function orNull<Value>(read: () => Value): Value | null {
  try {
    return read();
  } catch {
    return null;
  }
}
