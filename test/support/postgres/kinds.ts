export const POSTGRES = { name: "postgres", available: false };
export const POSTGRES_SHARE = { name: "postgres", available: false };
