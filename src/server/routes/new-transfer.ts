import { z } from "@hono/zod-openapi";
import { savingConfig } from "../config-saving.js";
import { errorBody } from "../http-error.js";
import { type ApiRoute, route } from "../route.js";
import { transferText } from "../schemas/config.js";
import { newTransferPreview, sourceInspection, transferChoices, transferOptions } from "../schemas/new-transfer.js";

const draft = {
  name: z.string(),
  yaml: z.string().describe("The body of `transfers.<name>`, without its indentation."),
};

export const NEW_TRANSFER_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/config/options",
      operationId: "getTransferOptions",
      summary: "What a new transfer can be made of: the names and kinds of the sources and shares, and the patterns",
      access: "unlimited admin",
      responses: { 200: transferOptions, 422: errorBody },
    },
    async ({ backend }) => [200, backend.adder.options()],
  ),

  route(
    {
      method: "post",
      path: "/config/inspections",
      operationId: "inspectSource",
      summary: "What a source has at a location: its folders or tables, and the columns of one file or of the table",
      access: "unlimited admin",
      body: z.strictObject({
        source: z.string(),
        location: z.string().optional(),
        globs: z.array(z.string()).max(100).optional(),
      }),
      responses: { 200: sourceInspection },
    },
    async ({ reader, body }) => [200, await reader().inspectSource(body)],
  ),

  route(
    {
      method: "post",
      path: "/config/transfers/yaml",
      operationId: "writeTransferYaml",
      summary: "Some choices as a transfer's YAML; nothing is saved",
      access: "unlimited admin",
      body: transferChoices,
      responses: { 200: z.object({ yaml: z.string() }), 422: errorBody },
    },
    async ({ backend, body }) => [200, { yaml: backend.adder.yamlOf(body) }],
  ),

  route(
    {
      method: "post",
      path: "/config/transfers/preview",
      operationId: "previewNewTransfer",
      summary: "A new transfer's problems, and what it would deliver; nothing is saved",
      access: "unlimited admin",
      body: z.strictObject(draft),
      responses: { 200: newTransferPreview },
    },
    async ({ backend, body }) => [200, await backend.adder.preview(body.name, body.yaml)],
  ),

  route(
    {
      method: "post",
      path: "/config/transfers",
      operationId: "addTransfer",
      summary: "Add a transfer, unless its name is taken or the config has changed since `revision`",
      access: "unlimited admin",
      body: z.strictObject({ ...draft, revision: z.string().describe("As its preview gave it.") }),
      responses: { 200: transferText, 409: errorBody, 422: errorBody },
    },
    async ({ backend, engine, body: { name, yaml, revision } }) => {
      const saved = await savingConfig(backend, () => backend.adder.add(name, yaml, revision));
      await engine.recordEdit(name, "The transfer was added.");
      return [200, saved];
    },
  ),
];
