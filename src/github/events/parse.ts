import type { EmitterWebhookEventName } from "@octokit/webhooks";
import { z } from "zod";
import type { Handing, Origin, Request } from "../../session/request.ts";
import { endsInKey } from "../api/comments.ts";
import { GHOST } from "../api/threads.ts";
import { withoutInvisibles } from "../text/syntax.ts";
import type { Trigger } from "../types.ts";
import { parseAutomatic } from "./automatic.ts";
import { type Command, isVerdict, parseCommand, type Reading, refuse } from "./command.ts";
import { handoverRequest } from "./handovers.ts";
import { soundsLikeAnswer } from "./informal.ts";
import { account, type Context, id, ignore, isBot, malformed, reader, text, time } from "./payload.ts";
import { parseTransfer } from "./transfers.ts";

const writing = z.object({
  id,
  body: text,
  html_url: text,
  user: account.nullish(),
  created_at: time,
  submitted_at: time,
});
const thread = z.object({ number: z.number().int().positive() });
const seenThread = z.object({ title: z.string(), body: text, user: account.nullish() });
const withThread = z.object({ issue: seenThread.optional(), pull_request: seenThread.optional() });
const description = writing.extend(thread.shape);
const reviewComment = writing.extend({
  in_reply_to_id: z.number().nullish(),
  pull_request_review_id: z.number().nullish(),
  path: text,
  line: z.number().nullish(),
  diff_hunk: text,
});
const closed = thread.extend({ html_url: text, closed_at: time, merged: z.boolean().nullish() });
const changed = thread.extend({ html_url: text, updated_at: time });
const onIssue = z.object({ issue: changed }).transform(({ issue }) => ({ thread: issue }));
const onPull = z.object({ pull_request: changed }).transform(({ pull_request }) => ({ thread: pull_request }));
const labelled = z
  .object({ label: z.object({ name: z.string() }) })
  .transform(({ label }) => ({ condition: { kind: "label" as const, name: label.name } }));
const assigned = z
  .object({ assignee: account })
  .transform(({ assignee }) => ({ condition: { kind: "assignee" as const, name: assignee.login } }));

const BEGINS_WORK: readonly Request["intent"][] = ["task", "plan", "review", "retry"];

type Closed = z.infer<typeof closed>;

interface Handed {
  readonly thread: z.infer<typeof changed>;
  readonly condition: Handing;
}

/** Something that a person has just written, wherever that was. */
interface Post {
  readonly thread: number;
  readonly writing: z.infer<typeof writing>;
  readonly origin: Origin;
}

function posted(kind: "comment" | "review", thread: number, writing: Post["writing"]): Post {
  return { thread, writing, origin: { kind, id: writing.id, url: writing.html_url } };
}

function opened(writing: z.infer<typeof description>): Post {
  return { thread: writing.number, writing, origin: { kind: "thread", url: writing.html_url } };
}

function postedOnDiff(thread: number, writing: z.infer<typeof reviewComment>): Post {
  const { id, html_url: url, in_reply_to_id, pull_request_review_id: review, path, line, diff_hunk: hunk } = writing;
  const origin: Origin = {
    kind: "review-comment",
    id,
    url,
    root: in_reply_to_id ?? id,
    path,
    hunk,
    ...(review && { review }),
  };
  return { thread, writing, origin: line ? { ...origin, line } : origin };
}

/** Edits are left out on purpose: others can edit a comment, and it would still carry its author's name. */
const POSTS: ReadonlyMap<string, z.ZodType<Post>> = new Map<EmitterWebhookEventName, z.ZodType<Post>>([
  ["issues.opened", z.object({ issue: description }).transform(({ issue }) => opened(issue))],
  ["pull_request.opened", z.object({ pull_request: description }).transform((event) => opened(event.pull_request))],
  [
    "issue_comment.created",
    z
      .object({ issue: thread, comment: writing })
      .transform(({ issue, comment }) => posted("comment", issue.number, comment)),
  ],
  [
    "pull_request_review.submitted",
    z
      .object({ pull_request: thread, review: writing })
      .transform(({ pull_request, review }) => posted("review", pull_request.number, review)),
  ],
  [
    "pull_request_review_comment.created",
    z
      .object({ pull_request: thread, comment: reviewComment })
      .transform(({ pull_request, comment }) => postedOnDiff(pull_request.number, comment)),
  ],
]);

const CLOSINGS: ReadonlyMap<string, z.ZodType<Closed>> = new Map<EmitterWebhookEventName, z.ZodType<Closed>>([
  ["issues.closed", z.object({ issue: closed }).transform(({ issue }) => issue)],
  ["pull_request.closed", z.object({ pull_request: closed }).transform(({ pull_request }) => pull_request)],
]);

const HANDOVERS: ReadonlyMap<string, z.ZodType<Handed>> = new Map<EmitterWebhookEventName, z.ZodType<Handed>>([
  ["issues.labeled", onIssue.and(labelled)],
  ["issues.assigned", onIssue.and(assigned)],
  ["pull_request.labeled", onPull.and(labelled)],
  ["pull_request.assigned", onPull.and(assigned)],
]);

const DELETIONS: ReadonlyMap<string, string> = new Map<EmitterWebhookEventName, EmitterWebhookEventName>([
  ["issue_comment.deleted", "issue_comment.created"],
  ["pull_request_review_comment.deleted", "pull_request_review_comment.created"],
]);

/** What a webhook asks of us. It never throws and calls nobody. `name` is the `X-GitHub-Event` header. */
export function parseEvent(name: string, payload: unknown, { slug }: { slug: string }): Trigger {
  const kind = z.object({ action: z.string().optional() }).safeParse(payload);
  if (!kind.success) return malformed(kind.error);
  const event = kind.data.action ? `${name}.${kind.data.action}` : name;
  const transfer = parseTransfer(event, payload, slug);
  if (transfer) return transfer;
  const closing = CLOSINGS.get(event);
  if (closing) return reader(closing, readClosing)(payload, slug);
  const handover = HANDOVERS.get(event);
  if (handover) return withSeen(reader(handover, readHandover)(payload, slug), payload);
  const deleted = POSTS.get(DELETIONS.get(event) ?? "");
  if (deleted) return reader(deleted, readDeletion)(payload, slug);
  const schema = POSTS.get(event);
  const automatic = parseAutomatic(event, payload, slug);
  if (schema) return together(withSeen(reader(schema, readPost)(payload, slug), payload), automatic);
  return automatic ?? ignore(`Commands are read only from ${[...POSTS.keys()].join(", ")}, and this is ${event}.`);
}

/** A webhook holds the thread as the requester saw it, which its author can edit before the work begins. */
function withSeen(trigger: Trigger, payload: unknown): Trigger {
  if (trigger.kind === "ignore" || !BEGINS_WORK.includes(trigger.request.intent)) return trigger;
  const { issue, pull_request: subject = issue } = withThread.safeParse(payload).data ?? {};
  if (!subject || subject.user?.login === trigger.request.author.login) return trigger;
  const seen = { title: withoutInvisibles(subject.title), body: withoutInvisibles(subject.body) };
  return { ...trigger, request: { ...trigger.request, seen } };
}

function together(typed: Trigger, automatic: Trigger | undefined): Trigger {
  if (!automatic || automatic.reason === typed.reason) return typed;
  const reason = `${typed.reason} ${automatic.reason}`;
  if (typed.kind === "ignore") return { ...automatic, reason };
  // A review's own command says what its author wants done about it.
  if (automatic.kind === "ignore" || automatic.request.condition?.kind === "feedback") return typed;
  const also = [automatic.request, ...(automatic.also ?? [])].map((request) =>
    request.condition?.kind === typed.request.intent
      ? { ...request, condition: { ...request.condition, typed: true as const } }
      : request,
  );
  return { ...typed, also, reason };
}

function readPost({ thread, writing, origin }: Post, { repository, sender, slug }: Context): Trigger {
  const author = writing.user ?? sender;
  if (!author) return ignore("The payload names no author.");
  const bot = [author, sender].find((someone) => someone && isBot(someone, slug));
  if (bot) return ignore(`${bot.login} is a bot, and bots get no reply.`);

  const reply = origin.kind === "review-comment" && origin.root !== origin.id;
  const reading = parseCommand(writing.body, { slug, reply });
  const isRemark = (reply || origin.kind === "comment") && soundsLikeAnswer(writing.body) && !endsInKey(writing.body);
  const said: Reading = reading.intent === "ignore" && isRemark ? { intent: "remark", text: "", bare: true } : reading;
  if (said.intent === "ignore") return ignore(said.reason);
  const misplaced = origin.kind === "thread" && isVerdict(said.intent);
  const command = misplaced ? refuse("A verdict counts only in a comment.") : said;

  const key = "id" in origin ? `${origin.kind}-${origin.id}` : `thread-${repository.id}-${thread}`;
  const at = writing.submitted_at ?? writing.created_at;
  return {
    kind: "request",
    repository,
    request: { ...command, key, author: { login: author.login, id: author.id }, thread, origin, ...(at && { at }) },
    reason: `${author.login} ${describe(command)} on #${thread}.`,
  };
}

/** Whoever wrote or deleted it, a bot included, the thread's session forgets it. */
function readDeletion({ thread, writing, origin }: Post, { repository, sender }: Context): Trigger {
  const author = { login: sender?.login ?? GHOST, id: sender?.id ?? 0 };
  const key = `deleted-${origin.kind}-${writing.id}`;
  return {
    kind: "request",
    repository,
    request: { key, intent: "forget", bare: true, text: writing.body, author, thread, origin },
    reason: `${author.login} deleted a comment on #${thread}.`,
  };
}

/** Whoever closed the thread, a bot included, the work on it stops. */
function readClosing(subject: Closed, { repository, sender }: Context): Trigger {
  const { number: thread, html_url: url, closed_at: at, merged } = subject;

  const closure = merged ? "merged" : "closed";
  const author = { login: sender?.login ?? GHOST, id: sender?.id ?? 0 };
  // A thread can be reopened and closed again.
  const key = `closed-${repository.id}-${thread}-${at ? Date.parse(at) : 0}`;
  return {
    kind: "request",
    repository,
    request: {
      key,
      intent: "stop",
      text: "",
      closure,
      author,
      thread,
      origin: { kind: "thread", url },
      ...(at && { at }),
    },
    reason: `${author.login} ${closure} #${thread}.`,
  };
}

/** The request is the sender's, whoever wrote the thread. */
function readHandover({ thread, condition }: Handed, { repository, sender, slug }: Context): Trigger {
  const { number, html_url: url, updated_at: at } = thread;
  if (!sender) return ignore("The payload names no sender.");
  if (isBot(sender, slug)) return ignore(`${sender.login} is a bot, and bots cannot hand a thread over.`);

  // It stands until the request is admitted, which exchanges it for the key of GitHub's own record of the event.
  const key = `${condition.kind}-${repository.id}-${number}-${at ? Date.parse(at) : 0}-${encodeURIComponent(condition.name)}`;
  const deed = condition.kind === "label" ? `labelled #${number}` : `assigned #${number} to`;
  return {
    kind: "request",
    repository,
    request: handoverRequest({ key, thread: { number, url }, by: sender, condition, at: at ?? undefined }),
    reason: `${sender.login} ${deed} ${JSON.stringify(condition.name)}.`,
  };
}

function describe({ intent, text, bare }: Command): string {
  if (intent === "help" && text) return "gave a command that cannot be carried out";
  if (intent === "remark") return "said what may be meant as an answer";
  if (bare) return `replied "${intent}" in a review thread`;
  return intent === "task" ? "gave a task" : `gave the command "${intent}"`;
}
