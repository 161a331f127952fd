import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import { UsageError } from "../src/cli/exit.ts";
import { DEFAULT_SLUG, mayBeOurs } from "../src/github/events/command.ts";
import { parseEvent } from "../src/github/events/parse.ts";
import type { RepositoryRef, Trigger } from "../src/github/types.ts";
import { setting } from "../src/model/settings.ts";
import { NO_THREAD, type Request, type WorkflowStep } from "../src/session/request.ts";
import { type Inputs, parseSchema } from "./inputs.ts";

/** `@countersign` begins a command whoever's token it is, so that an event is understood without calling GitHub. */
export const SLUG = DEFAULT_SLUG;

const named = z.object({ full_name: z.string().optional() }).nullish();
const written = z.object({ body: z.string().nullish() });
const facts = z.object({
  action: z.string().optional(),
  repository: z.object({ id: z.number().optional(), full_name: z.string().optional() }).nullish(),
  sender: z.object({ login: z.string().optional(), id: z.number().optional() }).nullish(),
  comment: written.nullish(),
  review: written.nullish(),
  issue: written.extend({ number: z.number(), pull_request: z.unknown().optional() }).nullish(),
  pull_request: written.extend({ number: z.number(), head: z.object({ repo: named }).nullish() }).nullish(),
  workflow_run: z.object({ head_sha: z.string(), head_branch: z.string().nullish(), head_repository: named }).nullish(),
});

/** What started the workflow. */
export interface WorkflowEvent {
  readonly name: string;
  readonly payload: unknown;
  readonly facts: z.infer<typeof facts>;
  readonly repository: RepositoryRef;
  /** The page of this run of the workflow. */
  readonly url: string;
  /** Whether the workflow may have checked out a change that nobody has accepted yet. */
  readonly concernsChange: boolean;
  /** Why GitHub may have withheld secrets and write access from this job. */
  readonly unprivileged?: string;
}

export async function readEvent(env: NodeJS.ProcessEnv): Promise<WorkflowEvent> {
  const [name, path] = [required(env, "GITHUB_EVENT_NAME"), required(env, "GITHUB_EVENT_PATH")];
  const { payload, known } = await readPayload(path);
  const fullName = known.repository?.full_name ?? required(env, "GITHUB_REPOSITORY");
  const [owner = "", repository = ""] = fullName.split("/");
  const server = (setting(env, "GITHUB_SERVER_URL") ?? "https://github.com").replace(/\/$/, "");
  const head = known.pull_request?.head;
  const fromFork = head && head.repo?.full_name !== fullName && name !== "pull_request_target";
  const withheld = "so GitHub gave this job no secrets and a read-only token.";
  const advice =
    fromFork && known.action === "closed"
      ? "Its stored state is removed by the job of the next thread that is closed."
      : "Write the command in the pull request's conversation, where it starts a job that has them.";
  const cause = fromFork
    ? "The pull request is from a fork"
    : env.GITHUB_ACTOR === "dependabot[bot]" && "Dependabot started this workflow";
  return {
    name,
    payload,
    facts: known,
    repository: { id: known.repository?.id ?? Number(env.GITHUB_REPOSITORY_ID ?? 0), owner, name: repository },
    url: `${server}/${fullName}/actions/runs/${env.GITHUB_RUN_ID ?? ""}`,
    concernsChange: Boolean(known.pull_request ?? known.issue?.pull_request ?? known.workflow_run),
    unprivileged: cause ? `${cause}, ${withheld} ${advice}` : undefined,
  };
}

async function readPayload(path: string): Promise<{ payload: unknown; known: WorkflowEvent["facts"] }> {
  try {
    const payload = JSON.parse(new TextDecoder().decode(await readFile(path)));
    return { payload, known: facts.parse(payload) };
  } catch (cause) {
    const why = cause instanceof z.ZodError ? z.prettifyError(cause) : (cause as Error).message;
    throw new UsageError(`GITHUB_EVENT_PATH names ${path}, which is not an event's payload: ${why}`, { cause });
  }
}

/** What the job is asked to do: by its `prompt`, or else by its event. */
export async function readTrigger(event: WorkflowEvent, inputs: Inputs, env: NodeJS.ProcessEnv): Promise<Trigger> {
  // With a personal access token what we write comes from a person's account, and would start the next prompt.
  const { comment, review, issue, pull_request, action } = event.facts;
  if (mayBeOurs((comment ?? review ?? (action === "opened" ? (issue ?? pull_request) : undefined))?.body ?? "", SLUG)) {
    return { kind: "ignore", reason: "The agent wrote this itself." };
  }
  if (inputs.prompt) return promptTrigger(event, inputs.prompt, inputs, env);
  const name = event.name === "pull_request_target" ? "pull_request" : event.name;
  return parseEvent(name, event.payload, { slug: SLUG });
}

async function promptTrigger(
  event: WorkflowEvent,
  text: string,
  { agent, model, schema }: Inputs,
  env: NodeJS.ProcessEnv,
): Promise<Trigger> {
  const { repository, facts, url } = event;
  const step = { agent, schema: schema ? await parseSchema(schema) : undefined, ...startOf(event, env) };
  const origin = facts.workflow_run?.head_repository?.full_name;
  if (facts.workflow_run && origin !== `${repository.owner}/${repository.name}`) {
    return { kind: "ignore", reason: "That workflow ran on a fork's commit, which must not reach a branch here." };
  }

  // The jobs of a matrix share a name, so they are told apart by their runner and their inputs.
  const place = [env.GITHUB_JOB, env.GITHUB_ACTION, env.RUNNER_NAME, text, agent, model, schema];
  const digest = createHash("sha256").update(JSON.stringify(place)).digest("hex").slice(0, 12);
  const login = setting(env, "GITHUB_ACTOR") ?? facts.sender?.login ?? required(env, "GITHUB_ACTOR");
  const request: Request = {
    key: `step-${env.GITHUB_RUN_ID ?? 0}-${env.GITHUB_RUN_ATTEMPT ?? 1}-${digest}`,
    intent: "task",
    text,
    author: { login, id: Number(env.GITHUB_ACTOR_ID) || (facts.sender?.id ?? 0) },
    thread: (facts.pull_request ?? facts.issue)?.number ?? NO_THREAD,
    origin: { kind: "thread", url },
    step,
  };
  return { kind: "request", repository, request, reason: `The workflow gave a prompt, on ${event.name}.` };
}

function startOf({ facts }: WorkflowEvent, env: NodeJS.ProcessEnv): Pick<WorkflowStep, "commit" | "branch"> {
  const { workflow_run: run } = facts;
  if (run) return { commit: run.head_sha, branch: run.head_branch ?? undefined };
  // GITHUB_SHA is then a trial merge or the default branch, and neither is what the pull request holds.
  if (facts.pull_request || facts.issue?.pull_request) return {};
  return { commit: setting(env, "GITHUB_SHA"), branch: /^refs\/heads\/(.+)$/.exec(env.GITHUB_REF ?? "")?.[1] };
}

function required(env: NodeJS.ProcessEnv, name: string): string {
  const value = setting(env, name);
  if (!value) throw new UsageError(`${name} is not set. Outside a workflow, use \`countersign run\`.`);
  return value;
}
