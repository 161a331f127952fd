// A pull request's description is part ours and part its readers'. A hidden comment at its end says which is which.
import { markerOf } from "../api/comments.ts";
import { MAX_BODY } from "../api/connection.ts";
import { truncate } from "./markdown.ts";
import { fingerprint, separate } from "./shared-text.ts";

/** The thread that a pull request came from, and whether it was asked to settle it. */
export interface Link {
  readonly thread: number;
  readonly settles: boolean;
}

/** What we last made of a pull request. */
export interface Written {
  readonly link?: Link;
  /** The fingerprint of the title that we gave it. */
  readonly title?: string;
  /** Whether it is a draft by our doing. */
  readonly draft: boolean;
}

/** What people wrote. */
export interface Theirs {
  readonly above: string;
  readonly below: string;
}

const KEY = markerOf("pull");
const RECORD = /<!-- countersign:description:(\S*) -->/g;
/** Our part is never cut to less, however much people have written. */
const MIN_ROOM = 1_000;

/** The whole description, but for the key that every text of ours ends in. */
export function composeDescription(ours: string, written: Written, theirs?: Theirs): string {
  for (let room = ours.length; ; ) {
    const text = truncate(ours, room);
    const record = new URLSearchParams({
      ...(written.link && { [written.link.settles ? "settles" : "follows"]: String(written.link.thread) }),
      ...(written.title && { title: written.title }),
      ...(written.draft && { draft: "1" }),
      lines: fingerprint(text),
    });
    const parts = [theirs?.above, text, theirs?.below, `<!-- countersign:description:${record} -->`];
    const body = parts.filter(Boolean).join("\n\n");
    const excess = body.length + KEY.length + 2 - MAX_BODY;
    if (excess <= 0 || room <= MIN_ROOM) return body;
    room = Math.max(MIN_ROOM, Math.floor(0.95 * room * (1 - excess / (text.length + String(record).length))));
  }
}

/** Takes a description apart again. `isUnedited` is asked only of one that was written before we kept a record. */
export async function readDescription(
  body: string,
  isUnedited: () => Promise<boolean>,
): Promise<{ written: Written; theirs: Theirs }> {
  const text = body.replaceAll(KEY, "");
  const found = [...text.matchAll(RECORD)].at(-1);
  if (!found) return readUnrecorded(text.trim(), isUnedited);

  const record = new URLSearchParams(found[1]);
  const rest = text.slice(0, found.index) + text.slice(found.index + found[0].length);
  const { above, ours, among } = await separate(rest, record.get("lines") ?? "");
  const thread = Number(record.get("settles") ?? record.get("follows"));
  // Someone who took the link out does not want the issue closed by our putting it back.
  const link = thread > 0 && ours.includes(`#${thread}. `) ? { thread, settles: record.has("settles") } : undefined;
  const written = { link, title: record.get("title") ?? "", draft: record.has("draft") };
  return { written, theirs: { above, below: among } };
}

async function readUnrecorded(text: string, isUnedited: () => Promise<boolean>): ReturnType<typeof readDescription> {
  const credit = [...text.matchAll(/^(?:(Closes|Follows) #(\d+)\. )?Requested by .*$/gm)].at(-1);
  if (!credit) return { written: { title: "", draft: false }, theirs: { above: text, below: "" } };

  const link = credit[2] ? { thread: Number(credit[2]), settles: credit[1] === "Closes" } : undefined;
  const earlier = `<details><summary>The earlier description</summary>\n\n${text.replace(credit[0], "")}\n\n</details>`;
  const written = { link, draft: text.includes("> [!WARNING]") };
  return { written, theirs: { above: "", below: (await isUnedited()) ? "" : earlier } };
}
