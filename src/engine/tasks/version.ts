import { MANIFEST } from "../../manifest.js";

/** Raised when an assignment, an outcome or the way to do a unit changes within a version of the package. */
const FORMAT = 1;

/** A worker does only the units of a coordinator that has the same. */
export const VERSION = `${MANIFEST.version}+${FORMAT}`;
