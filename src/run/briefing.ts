import { createHash } from "node:crypto";
import { canWrite } from "../github/client.ts";
import { visible } from "../github/markdown.ts";
import type { GitHub, Remark, Thread } from "../github/types.ts";
import type { Request } from "../session/request.ts";
import type { Job } from "./job.ts";

const MAX_DIFF_BYTES = 60_000;
const MAX_TEXT_CHARS = 30_000;
const MAX_DISCUSSION_CHARS = 60_000;
/** Anyone past this many people in one thread counts as untrusted, rather than costing a request each. */
const MAX_ROLE_CHECKS = 30;

interface Quote {
  /** Stays the same until the text changes. */
  readonly name: string;
  readonly text: string;
}

/** Gives the model a request, with as much of its thread as the model has not seen yet. */
export async function brief(job: Job, request: Request): Promise<void> {
  const { session, run, thread, github } = job;
  const asked = request === job.request ? (run.task ?? request) : request;
  const [discussion, diff] = await Promise.all([github.discussion(thread), diffOf(job)]);

  const { remarks, omitted } = newest(discussion.filter((remark) => !remark.ours && !isOriginOf(asked, remark)));
  const writers = await writersAmong(github, [thread.author, ...remarks.toReversed().map(({ author }) => author)]);
  const quotes = [
    quoteThread(thread, writers),
    ...(omitted > 0 ? [named(`(${omitted} earlier comments are left out.)`)] : []),
    ...remarks.map((remark) => quoteRemark(remark, writers)),
    ...(diff ? [named(element("diff", { trust: job.start.fork && "untrusted" }, diff))] : []),
  ].filter(({ name }) => !session.history.quoted.has(name));

  const text = [...quotes.map((quote) => quote.text), situation(job, request), quoteRequest(asked)];
  await session.record({
    type: "message",
    text: text.filter(Boolean).join("\n\n"),
    quotes: [...quotes.map(({ name }) => name), ...discussion.filter((it) => isOriginOf(asked, it)).map(remarkName)],
    request,
  });
}

/** What the model must know about the workspace, given what it remembers of the run before. */
function situation({ run, session, request: first }: Job, request: Request): string | undefined {
  if (request !== first) return "This request arrived while you were working. Do it too, and report on all of them.";
  const { previous } = session;
  if (run.inheritedFrom) return "The last attempt was not delivered. Its changes are in the workspace: carry on.";
  if (previous?.undelivered) return "Your last changes were not delivered, and this checkout lacks them.";
  return previous ? "This is a fresh checkout, with whatever has been pushed since your last turn." : undefined;
}

function quoteRequest({ author, origin, text }: Request): string {
  const request = element("request", { by: author.login }, visible(text));
  if (origin.kind !== "review-comment") return request;
  return `${element("hunk", { path: origin.path, line: origin.line }, origin.hunk)}\n\n${request}`;
}

function quoteThread(thread: Thread, writers: ReadonlySet<string>): Quote {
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

function quoteRemark(remark: Remark, writers: ReadonlySet<string>): Quote {
  const { author, path, line, body } = remark;
  const attributes = { by: author, trust: !writers.has(author) && "untrusted", path, line };
  return { name: remarkName(remark), text: element("comment", attributes, cut(visible(body))) };
}

async function diffOf({ thread: { pull }, mirror, start }: Job): Promise<string | undefined> {
  if (!pull) return undefined;
  const head = pull.merged ? pull.head.commit : start.commit;
  await mirror.ensure([pull.base.commit, head]);
  return mirror.diff(pull.base.commit, head, MAX_DIFF_BYTES);
}

function newest(all: readonly Remark[]): { remarks: Remark[]; omitted: number } {
  const spoken = all.filter(({ body }) => body.trim() !== "");
  let room = MAX_DISCUSSION_CHARS;
  const omitted = spoken.findLastIndex(({ body }) => {
    room -= Math.min(body.length, MAX_TEXT_CHARS);
    return room < 0;
  });
  return { remarks: spoken.slice(omitted + 1), omitted: omitted + 1 };
}

async function writersAmong(github: GitHub, logins: readonly string[]): Promise<Set<string>> {
  const people = [...new Set(logins)].slice(0, MAX_ROLE_CHECKS);
  const roles = await Promise.all(people.map((login) => github.role(login)));
  return new Set(people.filter((_, index) => canWrite(roles[index] ?? "none")));
}

function isOriginOf({ origin }: Request, remark: Remark): boolean {
  return origin.kind === remark.kind && origin.id === remark.id;
}

const OUR_TAGS = /<(?=[\s/]{0,8}(?:request|issue|pull-request|comment|diff|hunk)(?![\w-]))/gi;

/** Quoted text cannot close its element or open one of ours, so a stranger cannot pose as a maintainer. */
function element(tag: string, attributes: Record<string, string | number | false | undefined>, text: string): string {
  const written = Object.entries(attributes)
    .filter(([, value]) => value)
    .map(
      ([name, value]) => ` ${name}=${JSON.stringify(String(value)).replaceAll("<", "&lt;").replaceAll(">", "&gt;")}`,
    );
  return `<${tag}${written.join("")}>\n${text.trim().replaceAll(OUR_TAGS, "&lt;")}\n</${tag}>`;
}

function cut(text: string): string {
  if (text.length <= MAX_TEXT_CHARS) return text;
  const half = MAX_TEXT_CHARS / 2;
  return `${text.slice(0, half)}\n(${text.length - MAX_TEXT_CHARS} characters are left out.)\n${text.slice(-half)}`;
}

function named(text: string): Quote {
  return { name: digest(text), text };
}

function remarkName({ kind, id, body }: Remark): string {
  return digest(`${kind} ${id} ${body}`);
}

function digest(text: string): string {
  return createHash("sha256").update(text).digest("hex").slice(0, 12);
}
