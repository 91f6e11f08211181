import { POSTGRES } from "./postgres/kinds.js";
import { SNOWFLAKE } from "./snowflake/kinds.js";
import { DUCKDB, type WarehouseKind } from "./warehouse.js";

/** Every kind of database that can be had here. */
export const WAREHOUSES: readonly WarehouseKind[] = [DUCKDB, POSTGRES, SNOWFLAKE].filter(({ available }) => available);
