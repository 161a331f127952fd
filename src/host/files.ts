import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { FileParams } from "../sandbox/protocol/files.ts";
import { namedEncoding } from "./encoding.ts";
import type { Handlers } from "./handlers.ts";
import { readPage } from "./pages.ts";
import { describeMissing, isLink, locate, requireRegular, within } from "./paths.ts";
import { findFiles, findLines } from "./search.ts";
import { contentOf, storeAll, versionOf } from "./store.ts";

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
    if (stats) requireRegular(path, stats);
    // Taken before the content, so that a change in between makes the version stale and not the content.
    const version = versionOf(location);
    if (!stats) {
      return { kind: "missing", path, version, advice: describeMissing(location), encoding: namedEncoding(real, root) };
    }
    if (stats.size > params.maxBytes) return { kind: "too-large", path, version };
    const bytes = contentOf(real, stats);
    const about = { mode: stats.mode, link: isLink(params.path, root), encoding: namedEncoding(real, root, bytes) };
    return { kind: "file", path, version, base64: bytes.toString("base64"), ...about };
  },

  "file.store": async ({ files }, { root }) => ({ versions: storeAll(files, root) }),

  async "file.save"({ text }, { scratch }) {
    const path = join(scratch, `output-${randomUUID()}.txt`);
    writeFileSync(path, text, { flag: "wx" });
    return { path };
  },
};
