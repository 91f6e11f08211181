import type { Command } from "commander";
import type { Invocation } from "../invocation.js";

export function addPruneCommand(_program: Command, _invocation: Invocation): void {}
