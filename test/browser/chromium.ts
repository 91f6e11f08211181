import type { TestProject } from "vitest/node";
import which from "which";
import { skipWithout } from "../support/peers.js";

const CHROMIUM = { title: "Chromium", program: "chromium" };

/** Finds the browser once for all of the page's tests, which are skipped without one. */
export default async function setup(project: TestProject) {
  const named = process.env.FRESHET_CHROMIUM;
  const candidates = named ? [named] : ["chromium", "chromium-browser"];
  const path = (await Promise.all(candidates.map((one) => which(one, { nothrow: true })))).find(Boolean);
  project.provide("chromium", path ?? null);
  if (path) return undefined;
  return skipWithout(CHROMIUM, named ? "FRESHET_CHROMIUM names no program" : "it isn't on PATH or in FRESHET_CHROMIUM");
}
