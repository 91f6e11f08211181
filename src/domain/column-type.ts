export * from "./type-model.js";
export { OVERRIDE_NAMES, parseOverride } from "./type-override.js";
export { sqlType, typeOfSql } from "./type-sql.js";
export { widen } from "./type-widening.js";
