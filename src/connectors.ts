import { delta } from "../connectors/delta/index.js";
import { duckdb } from "../connectors/duckdb/index.js";
import { local } from "../connectors/local/index.js";
import { postgres } from "../connectors/postgres/index.js";
import { s3 } from "../connectors/s3/index.js";
import { snowflake } from "../connectors/snowflake/index.js";
import type { Connectors } from "./ports/connector.js";

/** The one place that names the connectors. Only their settings load with it; each driver loads when first opened. */
export const CONNECTORS: Connectors = { local, s3, duckdb, postgres, snowflake, delta: delta({ local, s3 }) };
