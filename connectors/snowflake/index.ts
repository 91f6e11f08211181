import type { Connector } from "../../src/ports/connector.js";

export const snowflake: Connector = {};
