import type { Family } from "./model.ts";

/** Goes by the name alone, wherever in it a gateway or a cloud puts the maker's own. */
export function familyOf(name: string): Family {
  if (/claude/i.test(name)) return "claude";
  if (/gemini/i.test(name)) return "gemini";
  return /gpt-|codex|(^|[/.])o\d(-|$)/i.test(name) ? "gpt" : "other";
}

/** 4.5 for `claude-sonnet-4-5-20250929`, and 0 for another maker's model. A Claude with no number counts as new. */
export function claudeVersion(name: string): number {
  if (familyOf(name) !== "claude") return 0;
  if (/claude-(v2|instant)/i.test(name)) return 2;
  const [, major, minor = "0"] = /claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?!\d))?/i.exec(name) ?? [];
  return major ? Number(`${major}.${minor}`) : Number.POSITIVE_INFINITY;
}

export function isReasoningGpt(name: string): boolean {
  return /gpt-[5-9](?![\d.]*-chat)|codex|(^|[/.])o\d(-|$)/i.test(name);
}

export function isMistral(name: string): boolean {
  return /(mis|mix|codes|devs|magis|minis|pix)tral/i.test(name);
}
