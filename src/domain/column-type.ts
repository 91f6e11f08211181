export * from "./type-model.js";
export { OVERRIDE_NAMES, parseOverride } from "./type-override.js";
export { sqlType, typeOfSql } from "./type-sql.js";
export { fallback, widen } from "./type-widening.js";
