import type { Agent } from "../../agent/agent.ts";
import { compose, findCommand } from "../../agent/compose.ts";
import { visible } from "../../github/text/markdown.ts";
import type { Remark } from "../../github/types.ts";
import { element } from "../../session/element.ts";
import { NO_THREAD, type Request } from "../../session/request.ts";
import { LACKS } from "../clone/contents.ts";
import type { Job } from "../job.ts";
import { named, newest, quoteRemark, quoteThread, remarkName, writersAmong } from "./quotes.ts";
import { quoteRedChecks } from "./red-checks.ts";

const MAX_DIFF_BYTES = 60_000;

/** Gives the model a request, with as much of its thread as the model has not seen yet. */
export async function brief(job: Job, agent: Agent, request: Request, instructions?: string): Promise<void> {
  const { session, run, thread } = job;
  const github = job.seenBy(request);
  const asked = request === job.request ? (run.task ?? request) : request;
  const [discussion, diff, checks] = await Promise.all([github.discussion(thread), diffOf(job), quoteRedChecks(job)]);

  const about = subjectOf(asked, discussion);
  const subject = newest([...about]);
  const { remarks, omitted } = newest(discussion.filter((it) => !it.ours && !isOriginOf(asked, it) && !about.has(it)));
  const writers = await writersAmong(
    github,
    [thread.author, ...[...remarks, ...subject.remarks].toReversed().map(({ author }) => author)].filter(Boolean),
  );
  const quotes = [
    ...(thread.number === NO_THREAD ? [] : [quoteThread(thread, writers)]),
    ...(omitted > 0 ? [named(`(${omitted} earlier comments are left out.)`)] : []),
    ...remarks.map((remark) => quoteRemark(remark, writers)),
    ...(diff ? [named(element("diff", { trust: job.start.fork && "untrusted" }, diff))] : []),
    ...checks,
  ].filter(({ name }) => !session.history.quoted.has(name));

  const { author, origin } = asked;
  const hunk =
    origin.kind === "review-comment" && element("hunk", { path: origin.path, line: origin.line }, origin.hunk);
  // These are repeated even if the model has seen them, since the request means nothing without them.
  const points = [
    about.size > 0 && (hunk ? "The request was made in this review thread:" : "This is the review:"),
    hunk,
    subject.omitted > 0 && `(${subject.omitted} of its comments are left out.)`,
    ...subject.remarks.map((remark) => quoteRemark(remark, writers).text),
  ];
  const opening = `<request by=${JSON.stringify(author.login)}>\n`;
  const before = [
    ...quotes.map(({ text }) => text),
    situation(job, request),
    ...(request === job.request ? aboutWorkspace(job) : []),
    ...points,
    instructions,
    opening,
  ]
    .filter(Boolean)
    .join("\n\n");
  const words = visible(asked.text).trim();
  await session.record({
    ...(await compose(agent, findCommand(job.config, words) ?? words, { before, after: "\n</request>" })),
    quotes: [
      ...quotes.map(({ name }) => name),
      ...discussion.filter((it) => isOriginOf(asked, it) || about.has(it)).map(remarkName),
    ],
    request,
  });
}

/** What a request is about: the review thread that it was made in, or the review that it stands for. Ours count too. */
function subjectOf(request: Request, discussion: readonly Remark[]): Set<Remark> {
  const { origin, condition } = request;
  if (origin.kind === "review-comment") {
    // Our later comments there are this run's own status.
    const earlier = ({ id, ours }: Remark): boolean => (ours ? id < origin.id : id !== origin.id);
    return new Set(discussion.filter((remark) => remark.root === origin.root && earlier(remark)));
  }
  if (origin.kind !== "review" || condition?.kind !== "feedback") return new Set();
  const roots = new Set(discussion.filter(({ review }) => review === origin.id).map(({ root }) => root));
  const threads = discussion.filter(({ root }) => roots.has(root)).sort((a, b) => (a.root ?? 0) - (b.root ?? 0));
  // The summary goes last, where it is the last to be cut.
  return new Set([...threads, ...discussion.filter((remark) => isOriginOf(request, remark))]);
}

/** What the model must know about the workspace, given what it remembers of the run before. */
function situation({ run, session, request: first }: Job, request: Request): string | undefined {
  if (request !== first) return "This request arrived while you were working. Do it too, and report on all of them.";
  const { previous } = session;
  if (run.inheritedFrom) return "The last attempt was not delivered. Its changes are in the workspace: carry on.";
  if (previous?.undelivered) return "Your last changes were not delivered, and this checkout lacks them.";
  return previous ? "This is a fresh checkout, with whatever has been pushed since your last turn." : undefined;
}

function aboutWorkspace({ run, start, thread, repository, refs = [] }: Job): string[] {
  const lacks = run.all("notice").flatMap(({ text }) => (text.startsWith(LACKS) ? text : []));
  const hasOthers = refs.some(
    ({ name }) => /^refs\/heads\/(?!agent[/-])/.test(name) && name !== `refs/heads/${start.branch}`,
  );
  if (thread.pull || thread.number === NO_THREAD || !hasOthers) return lacks;
  const base = JSON.stringify(start.base ?? repository.defaultBranch);
  const branches = `Your change goes to the branch ${base}, whatever you check out. You can read others as origin/NAME. If the change is wanted on another branch, make none: report \`blocked\`, and tell them to comment \`/agent --base BRANCH <task>\`.`;
  return [branches, ...lacks];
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
