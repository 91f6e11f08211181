import { type Browser, chromium, type Locator } from "playwright-core";
import { test as anyTest, expect, inject, onTestFinished } from "vitest";

const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];
const PATIENCE = 30_000;

export const test = anyTest.skipIf(!inject("chromium"));

let browser: Promise<Browser> | undefined;

/** For each file's `afterAll`, since files share this module. */
export async function closeBrowser() {
  const open = browser;
  browser = undefined;
  await (await open)?.close();
}

/**
 * Opens `path` in a new profile, signed in by link unless `token` is null. The test then fails if the page asks for
 * anything from another origin, or logs an error, as it does for a breach of its CSP. Chromium also logs every refused
 * request, so a test names those that it `expects`.
 */
export async function visit(served, path: string, { token = served.token, expects = /$^/, ...options } = {}) {
  browser ??= chromium.launch({ executablePath: inject("chromium"), args: FLAGS });
  const context = await (await browser).newContext({ timezoneId: "UTC", reducedMotion: "reduce", ...options });
  context.setDefaultTimeout(PATIENCE);
  const page = await context.newPage();
  const faults: string[] = [];
  context.on("request", (request) => {
    if (!request.url().startsWith(`${served.url}/`)) faults.push(`A request for ${request.url()}`);
  });
  page.on("console", (line) => {
    if (line.type() === "error" && !expects.test(line.text())) faults.push(line.text());
  });
  page.on("pageerror", (error) => faults.push(String(error)));
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "beforeunload") faults.push(`A script called ${dialog.type()}()`);
    void dialog.accept();
  });
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${served.url}${path}${token === null ? "" : `#token=${token}`}`);
  return page;
}

export const button = (within, name: string): Locator => within.getByRole("button", { name, exact: true });
export const link = (within, name: string): Locator => within.getByRole("link", { name, exact: true });

/** Waits for an element to have some text. */
export function textOf(locator: Locator) {
  return expect.poll(() => locator.innerText(), { timeout: PATIENCE });
}

export const gone = (locator: Locator) => locator.waitFor({ state: "detached" });
