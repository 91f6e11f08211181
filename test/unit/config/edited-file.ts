import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { openConfigEditor } from "../../../src/index.js";
import { scratchFolder } from "../../support/stores.js";

export const ENDS = `sources:
  landing: { type: local, path: ./in }
shares:
  acme: { type: local, path: ./out }
`;

export const SALES = `source: landing
share: acme
entities:
  orders:
    location: orders/
`;

export function indent(text, spaces) {
  return text.replace(/^(?=.)/gm, " ".repeat(spaces));
}

/** A transfer with one entity, as the lines under `transfers`. */
export function transferNamed(name, settings = "") {
  return `  ${name}:\n    source: landing\n    share: acme\n    entities:\n      ${name}: { location: ${name}/${settings} }\n`;
}

/** Saves a config, and opens the editor on it. */
export function edited(content = `${ENDS}transfers:\n  sales:\n${indent(SALES, 4)}`, environment = {}) {
  const home = scratchFolder();
  const file = join(home, "freshet.yaml");
  writeFileSync(file, content);
  const options = { config: file, environment };
  const editor = openConfigEditor(options);
  return {
    home,
    file,
    options,
    editor,
    bytes: () => readFileSync(file),
    text: () => readFileSync(file, "utf8"),
    /** `change` is the new YAML, or makes it from the old. */
    save(change, transfer = "sales") {
      const { yaml, revision } = editor.read(transfer);
      return editor.save(transfer, typeof change === "string" ? change : change(yaml), revision);
    },
    /** Each as `line:column field: message`. */
    async problems(yaml, transfer = "sales") {
      const { problems } = await editor.preview(transfer, yaml);
      return problems.map(({ line, column, field, message }) => `${line}:${column} ${field}: ${message}`);
    },
  };
}
