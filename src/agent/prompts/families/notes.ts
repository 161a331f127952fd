import type { Family } from "../../../model/model.ts";
import claude from "./claude.md?raw";
import gemini from "./gemini.md?raw";
import gpt from "./gpt.md?raw";

const notes: Readonly<Record<Family, string>> = { claude, gpt, gemini, other: "" };

/** Corrects the habits of a family of models that cost most when nobody is watching. */
export function familyNotes(family: Family): string {
  return notes[family].trim();
}
