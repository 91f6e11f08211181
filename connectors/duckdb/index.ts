import { resolve } from "node:path";
import { z } from "zod";
import { foldName } from "../../src/domain/column-type.js";
import {
  type Connector,
  locateOnDisk,
  privateSibling,
  type Role,
  type TableShareSpec,
} from "../../src/ports/connector.js";
import { defining, operational, section, text } from "../../src/ports/settings.js";
import { privateFolderOf } from "./layout.js";

const shareSettings = section({
  type: defining(z.literal("duckdb"), "A DuckDB file."),
  path: defining(text, "The file. It is created if need be."),
  schema: defining(text.default("main"), "The schema for the tables. Default: `main`."),
  private: operational(
    text.optional(),
    "A folder that consumers don't get, on the same disk. Default: `_freshet_<file>` beside the file.",
  ),
});

const share: Role<TableShareSpec, z.output<typeof shareSettings>> = {
  holds: "tables",
  settings: shareSettings,
  resolve(settings, home) {
    const { schema } = settings;
    const path = resolve(home, settings.path);
    const privateRoot = resolve(home, settings.private ?? privateSibling(path));
    return {
      holds: "tables",
      secrets: [],
      locate(name) {
        const file = locateOnDisk(home, settings.path);
        const table = `${foldName(schema)}.${foldName(name)}`;
        return {
          place: `${file.place.slice(0, -1)}:${table}`,
          address: `${file.address}${encodeURIComponent(table)}/`,
        };
      },
      privateAddress: (target) => locateOnDisk(home, privateFolderOf(privateRoot, schema, target)).address,
      async open(options) {
        const { DuckdbShare } = await import("./share.js");
        return new DuckdbShare({ path, schema, privateRoot }, options);
      },
    };
  },
};

export const duckdb: Connector = { share };
