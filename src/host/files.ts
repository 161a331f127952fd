import { createHash, randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, type Stats, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { FileParams } from "../sandbox/protocol/files.ts";
import type { Handlers } from "./handlers.ts";
import { readPage } from "./pages.ts";
import { describeMissing, locate, requireRegular, within } from "./paths.ts";
import { findFiles, findLines } from "./search.ts";

const MISSING = "missing";

export const fileHandlers: Handlers<keyof FileParams> = {
  "file.page": readPage,
  "file.glob": findFiles,
  "file.grep": findLines,

  async "file.resolve"(params, { root, scratch }) {
    const { real, path, stats } = locate(params, root);
    const folder = stats?.isDirectory() ?? false;
    if (path !== real) return { path, folder, area: "workspace" };
    return { path, folder, area: within(scratch, real) ? "scratch" : "outside" };
  },

  async "file.load"(params, { root }) {
    const location = locate(params, root);
    const { real, path, stats } = location;
    if (!stats) return { kind: "missing", path, version: MISSING, advice: describeMissing(location) };
    requireRegular(path, stats);
    if (stats.size > params.maxBytes) return { kind: "too-large", path };
    const bytes = contentOf(real, stats);
    return { kind: "file", path, version: versionOf(bytes), base64: bytes.toString("base64") };
  },

  // Nothing here is awaited, so no other call can write between the comparison and the write.
  async "file.store"({ text, replaces, ...params }, { root }) {
    const { real, path, stats } = locate(params, root);
    if (stats) requireRegular(path, stats);
    if (replaces !== undefined && replaces !== (stats ? versionOf(contentOf(real, stats)) : MISSING)) {
      throw new Error(`${path} was changed by something else meanwhile. Read it, then try again.`);
    }
    if (!stats) mkdirSync(dirname(real), { recursive: true });
    writeFileSync(real, text);
    return {};
  },

  async "file.save"({ text }, { scratch }) {
    const path = join(scratch, `output-${randomUUID()}.txt`);
    writeFileSync(path, text, { flag: "wx" });
    return { path };
  },
};

/** The kernel's own files claim to be empty, and some of them never end. */
function contentOf(real: string, { size }: Stats): Buffer {
  return size === 0 ? Buffer.alloc(0) : readFileSync(real);
}

function versionOf(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex");
}
