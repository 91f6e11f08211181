import { z } from "@hono/zod-openapi";
import type { Exposure } from "../../index.js";
import { mirror } from "./mirror.js";
import { texts } from "./plans.js";

const excluded = z.object({ files: z.number(), rows: z.number().nullable(), columns: texts });

export const exposure = mirror<Exposure>("Exposure")(excluded.extend({ message: z.string(), command: z.string() }));
