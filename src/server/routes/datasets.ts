import { z } from "@hono/zod-openapi";
import { consentOf } from "../../domain/consent.js";
import { quoted } from "../../domain/phrases.js";
import { savingConfig } from "../config-saving.js";
import { errorBody, HttpError } from "../http-error.js";
import { type ApiRoute, route } from "../route.js";
import { dataset, datasetBackfill, datasetPreview, datasetText } from "../schemas/datasets.js";
import { previews } from "../schemas/plans.js";
import { consent, dryRun, oneFingerprint, quick } from "../schemas/requests.js";

const yaml = z.string().describe("The body of `datasets.<name>`, without its indentation.");

const { fingerprint: _perEntity, ...consentFields } = consent.shape;

const backfillBody = z
  .strictObject({
    mode: z.enum(["next-run", "full"]),
    entities: z
      .array(z.strictObject({ transfer: z.string(), entity: z.string(), fingerprint: oneFingerprint.optional() }))
      .min(1)
      .optional()
      .describe("Each with the fingerprint of its plan. Only a dry run may leave those out, or the list, for all."),
    dryRun,
    quick,
    description: z.string().optional().describe("What it is for."),
    ...consentFields,
  })
  .refine(({ acceptLoss, keepExpired }) => !(acceptLoss && keepExpired), {
    path: ["acceptLoss"],
    message: "It can't be used with keepExpired.",
  })
  .refine((body) => body.dryRun || body.entities?.every(({ fingerprint }) => fingerprint !== undefined), {
    path: ["entities"],
    message: "Name each entity with the fingerprint that a dry run gave it.",
  });

export const DATASET_ROUTES: readonly ApiRoute[] = [
  route(
    {
      method: "get",
      path: "/datasets",
      operationId: "listDatasets",
      summary: "The datasets, each with the entities that use it",
      access: "viewer",
      responses: { 200: z.object({ datasets: z.array(dataset) }) },
    },
    async ({ caller }) => [200, { datasets: caller.datasets() }],
  ),

  route(
    {
      method: "get",
      path: "/datasets/{name}/config",
      operationId: "getDatasetConfig",
      summary: "A dataset's YAML",
      access: "unlimited admin",
      responses: { 200: datasetText, 422: errorBody },
    },
    async ({ backend, name }) => [200, backend.datasetEditor.read(name)],
  ),

  route(
    {
      method: "post",
      path: "/datasets/{name}/config/preview",
      operationId: "previewDatasetConfig",
      summary: "An edit's problems, and what it would do to each entity; nothing is saved",
      access: "unlimited admin",
      body: z.strictObject({ yaml }),
      responses: { 200: datasetPreview, 422: errorBody },
    },
    async ({ backend, name, body }) => [200, await backend.datasetEditor.preview(name, body.yaml)],
  ),

  route(
    {
      method: "put",
      path: "/datasets/{name}/config",
      operationId: "saveDatasetConfig",
      summary: "Save a dataset's YAML, unless it has changed since `revision`",
      access: "unlimited admin",
      body: z.strictObject({ yaml, revision: z.string().describe("As it came with the YAML that was edited.") }),
      responses: { 200: datasetText, 409: errorBody, 422: errorBody },
    },
    async ({ backend, engine, name, body }) => {
      const saved = await savingConfig(backend, () => backend.datasetEditor.save(name, body.yaml, body.revision));
      if (saved.revision !== body.revision) await engine.recordDatasetEdit(name);
      return [200, saved];
    },
  ),

  route(
    {
      method: "post",
      path: "/datasets/{name}/backfills",
      operationId: "backfillDataset",
      summary: "Flag or start a full backfill of a dataset's entities, with a result for each",
      access: "operator",
      dryRunAccess: "viewer",
      body: backfillBody,
      responses: { 200: z.object({ plans: previews }), 202: z.object({ results: z.array(datasetBackfill) }) },
    },
    async ({ caller, engine, reader, name, body }) => {
      const visible = caller.requireDataset(name).entities;
      const transfers = new Set(visible.map(({ transfer }) => transfer));
      const { mode, description, entities = visible } = body;
      const stranger = entities.find(({ transfer }) => !transfers.has(transfer));
      if (stranger) {
        const problem = `The dataset ${quoted(name)} has no transfer ${quoted(stranger.transfer)}, so nothing was done.`;
        throw new HttpError("usage", `${problem} List its entities again.`);
      }
      const request = { ...consentOf(body), mode, description, entities };
      if (body.dryRun) return [200, await reader().planDatasetBackfill(name, request, { quick: body.quick })];
      return [202, await engine.submitDatasetBackfill(name, request)];
    },
  ),
];
