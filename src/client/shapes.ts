// What the session API takes and gives. The server's checks, its OpenAPI document and the client's types come from here.
import { z } from "zod";

/** As much as a comment on GitHub can hold. */
const MAX_TEXT_CHARS = 65_536;

const text = z.string().trim().min(1).max(MAX_TEXT_CHARS);
const count = z.int().nonnegative();
const position = z.int().positive().describe("A position in the session's journal.");
const time = z.iso.datetime();

export const problem = z
  .object({ error: z.string().describe("What is wrong, and what to do.") })
  .meta({ id: "Problem" });

export const status = z
  .enum(["working", "waiting", "finished", "out-of-budget", "cancelled", "failed"])
  .describe("`failed` is also for a task that was blocked, whose checks failed, or whose change could not be pushed.");

export const verdict = z
  .enum([
    "working",
    "waiting",
    "done",
    "not-verified",
    "partial",
    "answered",
    "patch",
    "reviewed",
    "not-posted",
    "finished",
    "skipped",
    "blocked",
    "checks-failed",
    "not-pushed",
    "failed",
    "cancelled",
    "out-of-budget",
  ])
  .describe("The status in more detail, as the receipt and the pages show it.");

const runSummary = z
  .object({
    id: z.string(),
    status,
    verdict,
    request: z.string().describe("What was asked."),
    by: z.string().optional(),
    steps: count,
    tokens: count,
    cost: z.number().describe("In US dollars, over the steps whose price is known."),
    unpriced: z.boolean().describe("Whether the price of any step is unknown."),
    summary: z.string().optional().describe("The agent's report, or why the run ended as it did."),
    commit: z.string().optional(),
    branch: z.string().optional(),
    pullRequest: z.string().optional(),
    transcript: z.string().optional(),
  })
  .meta({ id: "Run" });

const sessionSummary = z
  .object({
    id: z.string(),
    repository: z.string().describe("As `owner/name`."),
    threads: z.array(z.int()).describe("The issues and pull requests whose comments reach it."),
    createdAt: time,
    position: count.describe("How many entries its journal has."),
    queued: count.describe("How many requests wait in its inbox."),
  })
  .meta({ id: "SessionSummary" });

export const sessionPage = z.object({
  sessions: z.array(sessionSummary),
  next: z.string().optional().describe("The `cursor` of the next page, if there is one."),
});

export const sessionDetail = z
  .object({
    ...sessionSummary.shape,
    status: z.enum(["idle", "working", "waiting"]).describe("`waiting` is for the answer to an ask."),
    forkedFrom: z.object({ session: z.string(), position }).optional(),
    runs: z.array(runSummary).describe("Oldest first."),
  })
  .meta({ id: "Session" });

const part = z.discriminatedUnion("type", [
  z.object({ type: z.enum(["text", "reasoning"]), text: z.string() }),
  z.object({ type: z.literal("call"), id: z.string(), tool: z.string(), input: z.string() }),
]);

const stamp = { position, at: time };

export const message = z
  .discriminatedUnion("role", [
    z.object({
      ...stamp,
      role: z.literal("user"),
      text: z.string().describe("All that the model reads."),
      asked: z.string().optional().describe("The request's own wording."),
      by: z.string().optional(),
    }),
    z.object({ ...stamp, role: z.literal("assistant"), model: z.string(), parts: z.array(part) }),
    z.object({
      ...stamp,
      role: z.literal("tool"),
      call: z.string(),
      status: z.enum(["completed", "error"]),
      title: z.string(),
      output: z.string(),
    }),
  ])
  .meta({ id: "Message" });

export const messagePage = z.object({
  messages: z.array(message),
  next: position.optional().describe("The `after` of the next page, if there is one."),
});

export const child = z
  .object({ id: z.string(), agent: z.string(), description: z.string(), parent: z.string().optional() })
  .meta({ id: "Child" });

export const todo = z
  .object({
    content: z.string(),
    status: z.enum(["pending", "in_progress", "completed", "cancelled"]),
    priority: z.string().optional(),
  })
  .meta({ id: "Todo" });

export const diff = z
  .object({
    position,
    run: z.string(),
    files: z.array(
      z.object({
        path: z.string(),
        status: z.enum(["added", "modified", "deleted"]),
        diff: z.string(),
        cut: z.literal(true).optional().describe("Its end is left out for size."),
      }),
    ),
    omitted: count.describe("How many more files changed."),
  })
  .meta({ id: "Diff" });

export const pendingAsk = z
  .object({
    id: z.string(),
    kind: z.string().describe("`question` takes a `reply`. Every kind takes `approve`, `always` and `deny`."),
    openedAt: time,
    items: z.array(z.object({ permission: z.string(), subject: z.string(), always: z.string().optional() })),
    shown: z.object({
      form: z.string(),
      text: z.string(),
      workdir: z.string().optional(),
      tool: z.string().optional(),
    }),
    reason: z.string().optional(),
    url: z.string().optional().describe("The comment that shows it."),
  })
  .meta({ id: "Ask" });

export const prompt = z
  .strictObject({ text, intent: z.enum(["task", "plan"]).optional().describe("`task`, unless given.") })
  .meta({ id: "Prompt" });

export const answer = z
  .discriminatedUnion("verdict", [
    z.strictObject({ verdict: z.enum(["approve", "always"]) }),
    z.strictObject({ verdict: z.literal("deny"), text: text.optional().describe("The reason.") }),
    z.strictObject({ verdict: z.literal("reply"), text }),
  ])
  .meta({ id: "Answer" });

export const forkPoint = z
  .strictObject({ position: position.optional().describe("The last entry to copy. By default, the newest.") })
  .meta({ id: "ForkPoint" });

export const accepted = z
  .object({
    key: z.string().describe("The request's key, as the journal will have it."),
    position: count.describe("The journal's length when it was stored. Its effects come after that."),
  })
  .meta({ id: "Accepted" });

export type RunSummary = z.infer<typeof runSummary>;
export type SessionSummary = z.infer<typeof sessionSummary>;
export type SessionPage = z.infer<typeof sessionPage>;
export type SessionDetail = z.infer<typeof sessionDetail>;
export type Message = z.infer<typeof message>;
export type MessagePage = z.infer<typeof messagePage>;
export type Child = z.infer<typeof child>;
export type Todo = z.infer<typeof todo>;
export type Diff = z.infer<typeof diff>;
export type PendingAsk = z.infer<typeof pendingAsk>;
export type Prompt = z.infer<typeof prompt>;
export type Answer = z.infer<typeof answer>;
export type ForkPoint = z.infer<typeof forkPoint>;
export type Accepted = z.infer<typeof accepted>;
