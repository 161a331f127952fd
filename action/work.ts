import { existsSync } from "node:fs";
import { cp, readdir } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { UsageError } from "../src/cli/exit.ts";
import type { Layer } from "../src/config/layer.ts";
import type { Mirror } from "../src/git/types.ts";
import { canWrite } from "../src/github/api/roles.ts";
import { fenced, prose } from "../src/github/text/markdown.ts";
import type { GitHub, Repository, RepositoryRef } from "../src/github/types.ts";
import { openModel } from "../src/model/providers.ts";
import { admit } from "../src/run/admit.ts";
import { attend } from "../src/run/attend.ts";
import { ifWanted } from "../src/run/automatic/triggers.ts";
import { removeFolder } from "../src/run/folder.ts";
import { reply } from "../src/run/report/reply.ts";
import type { Engine } from "../src/sandbox/sandbox.ts";
import { isUnasked, NO_THREAD, type Request } from "../src/session/request.ts";
import { viewOf } from "../src/transcript/disclosure.ts";
import { type JobCache, openJobCache } from "./cache.ts";
import { SLUG } from "./event.ts";
import { GUESSABLE_KEY, isGuessable, missingStateSecret, stateSecret } from "./inputs.ts";
import { chooseEngine, connect, jobFolder, openRepository, patiently, type Step } from "./job.ts";
import { Narrator, narrated } from "./narrate.ts";
import { resultOf } from "./outcome.ts";
import { StateError, type Visited } from "./ports.ts";
import { type Result, skipped } from "./result.ts";
import { visit } from "./session/visit.ts";
import { withoutThread } from "./threadless.ts";
import { missingPermissions, permissionAdvice, WORKFLOW_BOT } from "./token.ts";

/** A job whose event or prompt asks for something. */
export interface Order extends Step {
  readonly repository: RepositoryRef;
  readonly request: Request;
  /** Automatic requests that the same event makes. */
  readonly also?: readonly Request[];
}

/** What a job has built by the time it looks at the thread's session. */
interface Parts {
  readonly github: GitHub;
  readonly login: string;
  readonly details: Repository;
  readonly mirror: Mirror;
  readonly operator: Layer;
  readonly folder: string;
}

/** Builds the parts, checks what would fail any run, and connects the thread's session to `src/run`. */
export async function work(order: Order): Promise<Result> {
  const { env, inputs, event, repository, request, log } = order;
  const connection = await patiently(order, () => connect(order, repository));
  const { token, http, github, login, details } = connection;
  const folder = await patiently(order, () => jobFolder(env));
  try {
    const { mirror, operator } = await patiently(order, () => openRepository(order, connection, folder));
    const reception = { github, operator, redactor: log.redactor };
    const wanted: Request[] = [];
    for (const each of [request, ...(order.also ?? [])]) {
      // A labelling is known to its session by the key that `ifWanted` found for it.
      const { condition } = each;
      const found = condition ? await patiently(order, () => ifWanted(reception, repository, each, condition)) : each;
      if (found) wanted.push(found);
    }
    const [first, ...others] = wanted;
    if (!first) return skipped(unwanted(request));

    const secret = stateSecret(inputs, env) ?? missingStateSecret();
    if (isGuessable(secret)) log.annotate("warning", GUESSABLE_KEY);
    const missing = await missingPermissions(http, token, { ...repository, ...details });
    if (missing.length > 0 && event.unprivileged) return skipped(event.unprivileged);
    if (missing.length > 0) throw new UsageError(permissionAdvice(missing, login));
    const parts = { github, login, details, mirror, operator, folder };
    let visited = await visitThread({ ...order, request: first }, parts, secret);
    // Another job can take a command over, but only this one knows of the event's other requests.
    for (const other of others) {
      order.signal.throwIfAborted();
      visited = { ...(await visitThread({ ...order, request: other }, parts, secret)), before: visited.before };
    }
    return await patiently(order, () => conclude({ ...order, request: first }, parts, visited));
  } catch (error) {
    await tellThread(order, github, error as Error).catch((err) => log.warn({ err }, "Could not tell the thread"));
    throw error;
  } finally {
    await removeFolder({ folder, log });
  }
}

function unwanted({ condition }: Request): string {
  switch (condition?.kind) {
    case "label":
    case "assignee":
      return "`triggers` in the configuration does not ask for this, or its sender has no write access.";
    case "transfer":
      return "The issue was transferred here. A run that it had stays behind, and its comments now say so.";
    case "feedback":
      return "The pull request is not an open one of the agent's own, or the reviewer has no write access.";
    default:
      return `\`${condition?.kind}\` in the configuration does not ask for this, or the configuration cannot be read.`;
  }
}

async function visitThread(order: Order, parts: Parts, secret: string): Promise<Visited> {
  const { env, inputs, repository, request: trigger, log, signal, pace } = order;
  const { github, login, mirror, operator, folder } = parts;
  const { redactor } = log;
  const findEngine = (): Promise<Engine> => patiently(order, () => chooseEngine(order, operator, folder));
  const setupCache = join(folder, "setup-cache");
  let cache: JobCache | undefined;
  // A task fails for want of an engine before it is taken in. `stop` and `status` do not wait for one to be tried.
  let engine = trigger.intent === "task" || trigger.intent === "plan" ? await findEngine() : undefined;

  const visited = await visit({
    github,
    repository,
    mirror,
    folder,
    secret,
    slug: SLUG,
    trigger,
    signal,
    pace,
    log,
    // Whoever may change the workflow is the operator, so its prompt needs no one's access.
    admit: (request, sessions) =>
      request.step
        ? sessions.post(repository, request)
        : admit({ github, operator, redactor }, sessions, { repository, request }),
    async attend(lease) {
      engine ??= await findEngine();
      cache ??= await openJobCache({ folder: setupCache, engine, env, repository: repository.id, secret, log });
      const narrator = new Narrator(log);
      return attend(
        {
          github: withoutThread(askingForksInConversation(github), (issue) => lease.follow(issue), trigger),
          engine: cache.engine,
          operator,
          overrides: { model: inputs.model, agent: inputs.agent },
          data: folder,
          setupCache,
          redactor,
          log: narrator.log,
          distrustsJournal: true,
          ...(login === WORKFLOW_BOT && { cannotStartCi: true }),
          openMirror: async () => mirror,
          openModel: (id, settings) => openModel(id, { env, settings }),
        },
        narrated(lease, narrator),
      );
    },
  });
  // What a hosted runner keeps is gone with the job.
  if (env.RUNNER_ENVIRONMENT !== "github-hosted") await cache?.save();
  return visited;
}

/** A reply in the review thread of a fork's pull request starts a job with no secrets, which cannot resume the run. */
function askingForksInConversation(github: GitHub): GitHub {
  return {
    ...github,
    ensureAskComment: (thread, comment) =>
      github.ensureAskComment(thread, thread.pull?.fork ? { ...comment, asConversation: true } : comment),
  };
}

/** Transcripts that are on no branch outlast the job's folder, so that a later step can upload them. */
async function conclude(order: Order, { folder, details }: Parts, { entries, before }: Visited): Promise<Result> {
  const { request, log, signal } = order;
  signal.throwIfAborted();
  const [written, kept] = [join(folder, "transcripts"), join(dirname(folder), "countersign", "transcripts")];
  if (existsSync(written)) await cp(written, kept, { recursive: true });
  const files = existsSync(kept) ? (await readdir(kept, { recursive: true })).map((path) => join(kept, path)) : [];
  return resultOf(
    { entries: viewOf(log.redactor.entries(entries), "thread"), before },
    {
      repository: details,
      trigger: request,
      keptTranscript: ({ id }) => files.find((file) => basename(file) === `${id}.md`),
    },
  );
}

/** Whoever wrote a command watches the thread, not the workflow's log. */
async function tellThread({ request, event, log, signal }: Order, github: GitHub, error: Error): Promise<void> {
  const ofState = error instanceof StateError;
  if (signal.aborted || request.thread === NO_THREAD || request.closure || (request.bare && !ofState)) return;
  if (isUnasked(request) || request.intent === "remark") return;
  if (!request.step && !canWrite(await github.role(request.author.login))) return;
  const message = log.redactor.text(error.message);
  const said = ofState || error instanceof UsageError ? prose(message) : fenced(message, "text");
  await reply(github, request, `❌ **[The job](${event.url}) failed.**\n\n${said}`, `failed-${request.key}`);
}
