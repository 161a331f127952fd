import { answer } from "../../agent/ask.ts";
import { canWrite } from "../../github/api/roles.ts";
import { isNamedWork, isVerdict } from "../../github/events/command.ts";
import { soundsLikeAnswer } from "../../github/events/informal.ts";
import { replies } from "../../github/words/replies.ts";
import type { AskComment, AskState } from "../../session/ask.ts";
import { isOperators, type Request } from "../../session/request.ts";
import type { Job } from "../job.ts";
import { reply, tell } from "../report/reply.ts";

/** Acts on a request if it answers an ask: a verdict or, while a question waits, anything that reads as work. */
export async function hearAnswer(job: Job, request: Request): Promise<void> {
  const { session, run, lease } = job;
  if (session.handled.has(request.key)) return;

  if (isVerdict(request.intent)) {
    const objection = await hearVerdict(job, request, request.intent);
    if (objection) await tell(job, request, objection);
    await lease.inbox.settle(request.key);
  } else if (request.intent === "remark") {
    await hearRemark(job, request);
    await lease.inbox.settle(request.key);
  } else if (couldBeReply(request)) {
    // A session spans an issue and its pull request. A task on the other one is a task.
    const question = run.pendingAsks.find(
      ({ ask, comment }) => ask.kind === "question" && comment?.thread === request.thread && follows(request, comment),
    );
    // The first word of "plan B" was taken for a command.
    const text = request.intent === "task" ? request.text : `${request.intent} ${request.text}`.trimEnd();
    const given = { verdict: "reply", by: request.author.login, text, request } as const;
    if (question) await answer(job, question.ask.id, given);
    else if (request.intent === "task" && !request.step && soundsLikeAnswer(text)) await hearAssent(job, request);
  }
}

/** `/agent yes` is no task while an ask waits. It is no verdict either, since that must be given in so many words. */
async function hearAssent({ run, session, github }: Job, request: Request): Promise<void> {
  const seen = run.pendingAsks.filter(({ comment }) => follows(request, comment));
  if (seen.length === 0) return;
  await reply(github, request, replies.notAVerdict(seen));
  await session.record({
    type: "notice",
    text: `A reply by ${request.author.login} was not taken for an answer.`,
    request,
  });
}

/** People also say yes to each other, so each is advised once about an ask, and only where that ask is answered. */
async function hearRemark({ run, session, github }: Job, request: Request): Promise<void> {
  const { origin, author } = request;
  if (origin.kind === "review-comment" && !session.askThreads.has(origin.root) && !isRunsThread(run, origin.root))
    return;
  const seen = run.pendingAsks.filter(({ comment }) => comment?.thread === request.thread && follows(request, comment));
  if (seen.length === 0 || !canWrite(await github.role(author.login))) return;
  await reply(github, request, replies.notAVerdict(seen), `advice-${seen.at(-1)?.ask.id}-${author.id}`);
}

function isRunsThread({ requests }: Job["run"], root: number): boolean {
  return requests.some(({ origin }) => origin.kind === "review-comment" && origin.root === root);
}

/** The operator's prompt is never one, since the API has a route for replies. */
function couldBeReply(request: Request): boolean {
  const { intent, condition, step } = request;
  return !isOperators(request) && !condition && (intent === "task" || (isNamedWork(intent) && !step));
}

/** Resolves to the reply when the verdict changes nothing. */
async function hearVerdict(
  job: Job,
  request: Request,
  verdict: "approve" | "always" | "deny",
): Promise<string | undefined> {
  const { run, session, github, config } = job;
  const { origin, author } = request;
  const root = origin.kind === "review-comment" && session.askThreads.has(origin.root) ? origin.root : undefined;
  if (request.bare && root === undefined) return undefined;
  // A bare verdict is admitted from anyone. Its author gets one refusal, so that a stranger cannot make us flood a thread.
  if (request.bare && !canWrite(await github.role(author.login))) {
    await reply(github, request, replies.needsWriteAccess(author.login), `refusal-${author.id}`);
    return undefined;
  }

  const state = target(job, request, root);
  if (!state) return replies.whichAsk(run.pendingAsks, request.ask);
  if (state.answer) return replies.alreadyAnswered(state);
  const written = request.at ? Date.parse(request.at) : Date.now();
  if (written > state.openedAt.getTime() + config.asks.expireAfterMs) return replies.tooLate(state);
  if (!isOperators(request) && !(await github.isApprover(author.login, config.approvers)))
    return replies.notAnApprover(author.login, config.approvers);
  // The run may have withdrawn it while GitHub was asked.
  if (state.answer) return replies.alreadyAnswered(state);

  const given = { by: author.login, text: request.text || undefined, request };
  await answer(job, state.ask.id, { ...given, verdict: request.reply ? "reply" : verdict });
  return undefined;
}

function target({ run }: Job, request: Request, root: number | undefined): AskState | undefined {
  if (request.ask) return run.asks.get(request.ask);
  if (root !== undefined)
    return [...run.asks.values()].find(({ comment }) => comment?.kind === "review-comment" && comment.id === root);
  const [only, other] = run.pendingAsks;
  return only && !other && follows(request, only.comment) ? only : undefined;
}

/** Webhooks come late and out of order. A verdict without an id was not meant for an ask that its author never saw. */
function follows({ origin, at }: Request, comment: AskComment | undefined): boolean {
  if (!comment) return false;
  const gap = at ? Date.parse(at) - Date.parse(comment.createdAt) : 0;
  // Times are in whole seconds, but the ids of one kind of comment only grow.
  return origin.kind === comment.kind ? gap > 0 || origin.id > comment.id : gap >= 0;
}
