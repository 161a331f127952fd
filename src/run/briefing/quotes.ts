// What people wrote on GitHub, as the model reads it.
import { createHash } from "node:crypto";
import { canWrite } from "../../github/api/roles.ts";
import { visible } from "../../github/text/markdown.ts";
import type { GitHub, Remark, Thread } from "../../github/types.ts";
import { element } from "../../session/element.ts";

const MAX_TEXT_CHARS = 30_000;
const MAX_DISCUSSION_CHARS = 60_000;
/** Anyone past this many people in one thread counts as untrusted, rather than costing a request each. */
const MAX_ROLE_CHECKS = 30;

export interface Quote {
  /** Stays the same until the text changes. */
  readonly name: string;
  readonly text: string;
}

export function quoteThread(thread: Thread, writers: ReadonlySet<string>): Quote {
  const attributes = {
    number: thread.number,
    by: thread.author,
    trust: !writers.has(thread.author) && "untrusted",
    state: thread.pull?.merged ? "merged" : thread.open ? "open" : "closed",
    labels: thread.labels.join(", "),
    base: thread.pull?.base.branch,
  };
  const text = `# ${visible(thread.title)}\n\n${cut(visible(thread.body))}`;
  return named(element(thread.pull ? "pull-request" : "issue", attributes, text));
}

export function quoteRemark(remark: Remark, writers: ReadonlySet<string>): Quote {
  const { author, path, line, root, body, url } = remark;
  const attributes = { by: author, trust: !writers.has(author) && "untrusted", path, line, thread: root, url };
  return { name: remarkName(remark), text: element("comment", attributes, cut(visible(body))) };
}

export function newest(all: readonly Remark[]): { remarks: Remark[]; omitted: number } {
  const spoken = all.filter(({ body }) => body.trim() !== "");
  let room = MAX_DISCUSSION_CHARS;
  const omitted = spoken.findLastIndex(({ body }) => {
    room -= Math.min(body.length, MAX_TEXT_CHARS);
    return room < 0;
  });
  return { remarks: spoken.slice(omitted + 1), omitted: omitted + 1 };
}

export async function writersAmong(github: GitHub, logins: readonly string[]): Promise<Set<string>> {
  const people = [...new Set(logins)].slice(0, MAX_ROLE_CHECKS);
  const roles = await Promise.all(people.map((login) => github.role(login)));
  return new Set(people.filter((_, index) => canWrite(roles[index] ?? "none")));
}

export function named(text: string): Quote {
  return { name: digest(text), text };
}

export function remarkName({ kind, id, body }: Remark): string {
  return digest(`${kind} ${id} ${body}`);
}

function cut(text: string): string {
  if (text.length <= MAX_TEXT_CHARS) return text;
  const half = MAX_TEXT_CHARS / 2;
  return `${text.slice(0, half)}\n(${text.length - MAX_TEXT_CHARS} characters are left out.)\n${text.slice(-half)}`;
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
