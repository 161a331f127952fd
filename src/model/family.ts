import type { Family } from "./model.ts";

/** Goes by the name alone, wherever in it a gateway or a cloud puts the maker's own. */
export function familyOf(name: string): Family {
  if (/claude/i.test(name)) return "claude";
  if (/gemini/i.test(name)) return "gemini";
  return /gpt-|codex|(^|[/.])o\d(-|$)/i.test(name) ? "gpt" : "other";
}
