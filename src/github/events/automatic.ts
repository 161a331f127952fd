// The events that ask for work without a command. Whether a repository wants that work is decided on admission.
import type { EmitterWebhookEventName } from "@octokit/webhooks";
import { z } from "zod";
import type { Person, Request } from "../../session/request.ts";
import { isBy } from "../api/connection.ts";
import { isAgentBranch, isOwnCheck } from "../ownership.ts";
import type { Trigger } from "../types.ts";
import { account, type Context, id, ignore, isBot, reader, text, time } from "./payload.ts";

const FEEDBACK =
  "I have requested changes to your pull request. Deal with every point of the review above, and say what you did about each.";
const REPAIR =
  "Checks have failed on your pull request. Find the cause and fix it, without weakening or skipping a test. If the cause lies outside the code, say so and change nothing.";

const head = z.object({ sha: text, ref: text }).nullish();
const thread = z.object({
  number: z.number().int().positive(),
  html_url: text,
  state: text,
  user: account.nullish(),
  draft: z.boolean().nullish(),
  head,
});
const review = z.object({ id, state: text, html_url: text, user: account.nullish(), submitted_at: time });
const checks = z.object({
  name: text,
  conclusion: text,
  head_sha: text,
  head_branch: text,
  app: z.object({ slug: text }).nullish(),
  pull_requests: z.array(z.object({ number: z.number().int().positive() }).nullable()).nullish(),
});

type Reader = (payload: unknown, slug: string) => Trigger | undefined;

function onPull(deed: string, intents: readonly ("triage" | "review")[]): Reader {
  return reader(z.object({ pull_request: thread }), (event, context) =>
    ready(event.pull_request, deed, intents, context),
  );
}

const READERS: ReadonlyMap<string, Reader> = new Map<EmitterWebhookEventName, Reader>([
  ["pull_request.opened", onPull("was opened", ["triage", "review"])],
  ["pull_request.reopened", onPull("was reopened", ["triage", "review"])],
  ["pull_request.ready_for_review", onPull("was marked ready", ["triage", "review"])],
  ["pull_request.synchronize", onPull("was pushed to", ["review"])],
  [
    "issues.opened",
    reader(z.object({ issue: thread }), ({ issue }, context) => ready(issue, "was opened", ["triage"], context)),
  ],
  ["pull_request_review.submitted", reader(z.object({ pull_request: thread, review }), reviewed)],
  [
    "check_suite.completed",
    reader(z.object({ check_suite: checks }), (event, context) => checked(event.check_suite, context)),
  ],
  [
    "workflow_run.completed",
    reader(z.object({ workflow_run: checks }), (event, context) => checked(event.workflow_run, context)),
  ],
]);

/** `event` is a webhook's name and action. Most mean nothing here, and give `undefined`. */
export function parseAutomatic(event: string, payload: unknown, slug: string): Trigger | undefined {
  return READERS.get(event)?.(payload, slug);
}

/** One review is one request, whichever of its webhooks tells of it first. */
export function feedbackRequest(review: { id: number; url: string; thread: number; by: Person; at?: string }): Request {
  const { id, url, thread, by, at } = review;
  return {
    key: `feedback-${id}`,
    intent: "task",
    text: FEEDBACK,
    condition: { kind: "feedback" },
    author: { login: by.login, id: by.id },
    thread,
    origin: { kind: "review", id, url },
    ...(at && { at }),
  };
}

function ready(
  subject: z.infer<typeof thread>,
  deed: string,
  intents: readonly ("triage" | "review")[],
  { repository, sender, slug }: Context,
): Trigger {
  const { number, html_url: url } = subject;
  const author = subject.user ?? sender;
  if (!author) return ignore("The payload names no author.");
  if (subject.draft) return ignore(`#${number} is a draft.`);
  if (subject.state === "closed") return ignore(`#${number} is closed.`);
  if (isBy(author, `${slug}[bot]`)) return ignore(`#${number} is the agent's own.`);

  const bot = isBot(author, slug);
  const pull = intents.includes("review") && { head: subject.head?.sha ?? "" };
  const [request, ...also] = intents
    .filter((intent) => !(bot && intent === "triage"))
    .map(
      (intent): Request => ({
        key: `auto-${intent}-${repository.id}-${number}${pull ? `-${pull.head}` : ""}`,
        intent,
        text: "",
        condition: { kind: intent, ...pull, ...(bot && { bot }) },
        author: { login: author.login, id: author.id },
        thread: number,
        origin: { kind: "thread", url },
      }),
    );
  if (!request) return ignore(`#${number} is a bot's.`);
  const reason = `#${number}, by ${bot ? "the bot " : ""}${author.login}, ${deed}.`;
  return { kind: "request", repository, request, ...(also.length > 0 && { also }), reason };
}

function reviewed(
  event: { pull_request: z.infer<typeof thread>; review: z.infer<typeof review> },
  { repository, sender, slug }: Context,
): Trigger | undefined {
  const { number, head } = event.pull_request;
  const { id, state, html_url: url, user, submitted_at: at } = event.review;
  const by = user ?? sender;
  if (state.toLowerCase() !== "changes_requested" || !by || isBot(by, slug)) return undefined;
  if (head && !isAgentBranch(head.ref)) return ignore(`#${number} is not the agent's own pull request.`);
  const request = feedbackRequest({ id, url, thread: number, by, at: at ?? undefined });
  return { kind: "request", repository, request, reason: `${by.login} requested changes on #${number}.` };
}

function checked(suite: z.infer<typeof checks>, { repository, slug }: Context): Trigger {
  const { name, app, conclusion, head_sha: head, head_branch: branch } = suite;
  const login = `${slug}[bot]`;
  if (conclusion !== "failure" && conclusion !== "timed_out") return ignore("The checks did not fail.");
  if (isOwnCheck({ name, app: app?.slug }, login)) return ignore("The checks are the agent's own.");
  const thread = suite.pull_requests?.[0]?.number;
  if (!thread || !isAgentBranch(branch)) return ignore("The checks are not those of the agent's own pull request.");
  const request: Request = {
    key: `auto-repair-${repository.id}-${thread}-${head}`,
    intent: "task",
    text: REPAIR,
    condition: { kind: "repair", head, checks: [name || app?.slug || []].flat() },
    author: { login, id: 0 },
    thread,
    // The payload has no address for the pull request. Admission fills it in.
    origin: { kind: "thread", url: "" },
  };
  return { kind: "request", repository, request, reason: `Checks failed on #${thread}.` };
}
