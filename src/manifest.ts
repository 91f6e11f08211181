import { createRequire } from "node:module";

interface Manifest {
  readonly version: string;
  readonly peerDependencies: Readonly<Record<string, string>>;
}

export const MANIFEST = createRequire(import.meta.url)("#manifest") as Manifest;
