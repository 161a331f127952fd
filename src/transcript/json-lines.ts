import type { Entry } from "../session/events.ts";

/** One entry a line. An attachment keeps its name and type but not its bytes, which cannot be redacted. */
export function renderJsonLines(entries: readonly Entry[]): string {
  return entries.map((entry) => `${JSON.stringify(withoutBytes(entry))}\n`).join("");
}

export function withoutBytes(entry: Entry): object {
  if (!("attachments" in entry)) return entry;
  return { ...entry, attachments: entry.attachments?.map(({ name, mediaType }) => ({ name, mediaType })) };
}
