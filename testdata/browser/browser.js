// What the test and the screenshot share: running loopsim, and starting Chromium.
import { execFileSync, spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

export const scratch = mkdtempSync(join(tmpdir(), "loopsim-browser-"));
process.on("exit", () => rmSync(scratch, { recursive: true }));

if (!process.env.LOOPSIM) throw new Error("set LOOPSIM to the path of a built loopsim");
const loopsim = resolve(process.env.LOOPSIM);
let pages = 0;

// run runs scenarios, and returns the address of their page and their events.
export function run(args, status = 0) {
  const page = join(scratch, `${++pages}.html`);
  const result = spawnSync(loopsim, ["run", ...args, "--html", page, "--events", "-"], { encoding: "utf8", maxBuffer: 1 << 28 });
  if (result.status !== status) throw result.error ?? new Error(`loopsim exited with ${result.status}:\n${result.stderr}`);
  return { url: pathToFileURL(page).href, events: result.stdout.split("\n").filter(Boolean).map((line) => JSON.parse(line)) };
}

// launch starts $CHROMIUM, or the chromium on PATH, with its own connections turned off.
export function launch() {
  return chromium.launch({
    executablePath: process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
  });
}
