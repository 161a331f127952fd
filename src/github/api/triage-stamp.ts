// The Action has no database, so what triage must remember is kept in its own comments.
import { markerOf } from "./comments.ts";

export const TRIAGE_KEY = "triage";
export const DAY_MS = 24 * 3_600_000;

const MAX_HEADS = 50;
const MAX_RUNS = 1_000;
const STAMP = /^<!-- triage:1 heads=([\w,]*) runs=([\d,]*) -->$/;

export interface Stamp {
  /** The commits that were triaged in this thread. */
  readonly heads: readonly string[];
  /** When its automatic runs began, in milliseconds since 1970. */
  readonly runs: readonly number[];
}

export const BLANK: Stamp = { heads: [], runs: [] };

/** It must be the last line before the comment's key. */
export function renderStamp({ heads, runs }: Stamp): string {
  const newest = (all: readonly unknown[], most: number): string => [...new Set(all)].slice(-most).join(",");
  return `<!-- triage:1 heads=${newest(heads, MAX_HEADS)} runs=${newest(runs, MAX_RUNS)} -->`;
}

/** Only we write the end of our own comments, so a stamp anywhere else counts for nothing. */
export function parseStamp(body: string): Stamp | undefined {
  const [stamp = "", key] = body
    .split("\n")
    .map((line) => line.trim())
    .filter(Boolean)
    .slice(-2);
  if (key !== markerOf(TRIAGE_KEY)) return undefined;
  const [, heads = "", runs = ""] = STAMP.exec(stamp) ?? [];
  return { heads: heads.split(",").filter(Boolean), runs: runs.split(",").filter(Boolean).map(Number) };
}
