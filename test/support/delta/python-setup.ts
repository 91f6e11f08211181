import type { TestProject } from "vitest/node";
import { findOrInstall, type Peer, skipWithout } from "../peers.js";

export const DELTA_CLIENTS: Peer = {
  title: "Python with deltalake and delta-sharing",
  program: "python",
  condaPackage: "deltalake",
  environment: ["python=3.11", "deltalake=1.5.0", "delta-sharing-python=1.0.5", "pandas=2.3.3", "pyarrow=25.0.0"],
};

declare module "vitest" {
  interface ProvidedContext {
    python: string | null;
  }
}

/** Vitest's global set-up: the path of a Python that has the official Delta clients. */
export default async function setup(project: TestProject): Promise<(() => unknown) | undefined> {
  const given = process.env.FRESHET_PYTHON;
  const found = given ? { path: given } : await findOrInstall(DELTA_CLIENTS);
  project.provide("python", "path" in found ? found.path : null);
  return "missing" in found ? skipWithout(DELTA_CLIENTS, found.missing) : undefined;
}
