export const SNOWFLAKE = { name: "snowflake", available: false };
export const SNOWFLAKE_SHARE = { name: "snowflake", available: false };
