/** `npm run soak` sets it. Every step of each sweep then runs, and every combination. */
export const IS_SOAK: boolean = process.env.FRESHET_SOAK === "1";

/** Any text. It decides which steps and combinations run when that isn't all of them. */
export const SEED: string = process.env.FRESHET_SEED || "1";

/** The note on a test that is outside the sample. */
export const LEFT_TO_SOAK = "left to npm run soak";
