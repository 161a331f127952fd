import type { Entry } from "../session/events.ts";
import { renderMarkdown } from "./markdown.ts";

/** A journal as one HTML file. Redact the entries first. */
export function renderHtml(entries: readonly Entry[]): string {
  const text = renderMarkdown(entries).replaceAll("&", "&amp;").replaceAll("<", "&lt;");
  return `<!doctype html><meta charset="utf-8"><title>Transcript</title><pre>${text}</pre>\n`;
}
