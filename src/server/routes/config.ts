import { z } from "@hono/zod-openapi";
import { BROKEN_CONFIG } from "../caller.js";
import { savingConfig } from "../config-saving.js";
import { errorBody, HttpError, httpErrorOf } from "../http-error.js";
import { type ApiRoute, route } from "../route.js";
import { editPreview, transferText } from "../schemas/config.js";

const yaml = z.string().describe("The body of `transfers.<name>`, without its indentation.");

export const CONFIG_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/transfers/{name}/config",
      operationId: "getConfig",
      summary: "A transfer's YAML",
      access: "admin",
      responses: { 200: transferText, 422: errorBody },
    },
    async ({ backend, caller, name }) => {
      try {
        return [200, backend.editor.read(name)];
      } catch (error) {
        // The editor reads the file as it is now, and what is wrong with that may be in any transfer.
        if (caller.isLimited && httpErrorOf(error)) throw new HttpError("config", BROKEN_CONFIG, []);
        throw error;
      }
    },
  ),

  route(
    {
      method: "post",
      path: "/transfers/{name}/config/preview",
      operationId: "previewConfig",
      summary: "An edit's problems, and what it would recommend; nothing is saved",
      access: "unlimited admin",
      body: z.strictObject({ yaml }),
      responses: { 200: editPreview, 422: errorBody },
    },
    async ({ backend, name, body }) => [200, await backend.editor.preview(name, body.yaml)],
  ),

  route(
    {
      method: "put",
      path: "/transfers/{name}/config",
      operationId: "saveConfig",
      summary: "Save a transfer's YAML, unless it has changed since `revision`",
      access: "unlimited admin",
      body: z.strictObject({ yaml, revision: z.string().describe("As it came with the YAML that was edited.") }),
      responses: { 200: transferText, 409: errorBody, 422: errorBody },
    },
    async ({ backend, engine, name, body }) => {
      const saved = await savingConfig(backend, () => backend.editor.save(name, body.yaml, body.revision));
      if (saved.revision !== body.revision) await engine.recordEdit(name, "The transfer's YAML was edited.");
      return [200, saved];
    },
  ),
];
