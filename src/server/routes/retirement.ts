import type { Route } from "../route.js";

export const RETIREMENT_ROUTES: readonly Route[] = [];
