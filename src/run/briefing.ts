import type { Agent } from "../agent/agent.ts";
import { compose, findCommand } from "../agent/compose.ts";
import { visible } from "../github/markdown.ts";
import type { Remark } from "../github/types.ts";
import { element } from "../session/element.ts";
import { NO_THREAD, type Request } from "../session/request.ts";
import type { Job } from "./job.ts";
import { named, newest, quoteRemark, quoteThread, remarkName, writersAmong } from "./quotes.ts";

const MAX_DIFF_BYTES = 60_000;

/** Gives the model a request, with as much of its thread as the model has not seen yet. */
export async function brief(job: Job, agent: Agent, request: Request): Promise<void> {
  const { session, run, thread, github } = job;
  const asked = request === job.request ? (run.task ?? request) : request;
  const [discussion, diff] = await Promise.all([github.discussion(thread), diffOf(job)]);

  const { remarks, omitted } = newest(discussion.filter((remark) => !remark.ours && !isOriginOf(asked, remark)));
  const writers = await writersAmong(
    github,
    [thread.author, ...remarks.toReversed().map(({ author }) => author)].filter(Boolean),
  );
  const quotes = [
    ...(thread.number === NO_THREAD ? [] : [quoteThread(thread, writers)]),
    ...(omitted > 0 ? [named(`(${omitted} earlier comments are left out.)`)] : []),
    ...remarks.map((remark) => quoteRemark(remark, writers)),
    ...(diff ? [named(element("diff", { trust: job.start.fork && "untrusted" }, diff))] : []),
  ].filter(({ name }) => !session.history.quoted.has(name));

  const { author, origin } = asked;
  const hunk =
    origin.kind === "review-comment" && element("hunk", { path: origin.path, line: origin.line }, origin.hunk);
  const opening = `<request by=${JSON.stringify(author.login)}>\n`;
  const before = [...quotes.map(({ text }) => text), situation(job, request), hunk, opening]
    .filter(Boolean)
    .join("\n\n");
  const words = visible(asked.text).trim();
  await session.record({
    ...(await compose(agent, findCommand(job.config, words) ?? words, { before, after: "\n</request>" })),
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

async function diffOf({ thread: { pull }, mirror, start }: Job): Promise<string | undefined> {
  if (!pull) return undefined;
  const head = pull.merged ? pull.head.commit : start.commit;
  await mirror.ensure([pull.base.commit, head]);
  return mirror.diff(pull.base.commit, head, MAX_DIFF_BYTES);
}

function isOriginOf({ origin }: Request, remark: Remark): boolean {
  return origin.kind === remark.kind && origin.id === remark.id;
}
