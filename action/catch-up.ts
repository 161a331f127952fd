// A fork's `pull_request` event gets no secrets, and a pull request with a conflict starts no job at all. GitHub blocks
// `pull_request_target` in public repositories, so later jobs do what those events would have.
import { parseAutomatic } from "../src/github/events/automatic.ts";
import { removeFolder } from "../src/run/folder.ts";
import type { Request } from "../src/session/request.ts";
import { SLUG } from "./event.ts";
import { type Connection, connect, jobFolder, openRepository, patiently, type Step } from "./job.ts";
import type { Visit } from "./ports.ts";
import { failure, type Result } from "./result.ts";
import { SESSION_REFS } from "./session/hold.ts";
import { type Order, work } from "./work.ts";

/** A schedule can be hours late, or be dropped. */
const RECENT_MS = 24 * 3_600_000;
const LATEST = { sort: "updated", direction: "desc", per_page: 100 } as const;

type Missed = Pick<Order, "request" | "also">;

/** Ends the sessions of closed pull requests and, with `arrivals`, takes up forks' new ones. One failure stops no other. */
export async function catchUp(
  step: Step & Pick<Visit, "pace">,
  { arrivals }: { arrivals: boolean },
): Promise<Result[]> {
  const { event, log, signal, pace } = step;
  const { repository } = event;
  const missed = await patiently(step, async () => {
    const connection = await connect(step, repository);
    return [...(await closures(step, connection)), ...(arrivals ? await untriaged(step, connection) : [])];
  });
  const results: Result[] = [];
  for (const each of missed) {
    signal.throwIfAborted();
    log.print(`Catching up with #${each.request.thread}.`);
    const working = work({ ...step, ...each, repository, pace });
    results.push(await working.catch((error) => failure(log.redactor.text(error.message), signal)));
  }
  return results;
}

async function closures(step: Step, connection: Connection): Promise<Missed[]> {
  const { owner, name: repo } = step.event.repository;
  const { data: closed } = await connection.http.octokit.rest.pulls.list({ owner, repo, state: "closed", ...LATEST });
  if (closed.length === 0) return [];
  const stored = await storedThreads(step, connection);
  const requests: Request[] = [];
  for (const { number } of closed.filter(({ number }) => stored.includes(number))) {
    const { closure } = await connection.github.feed(number, SLUG)();
    if (closure) requests.push(closure);
  }
  return requests.map((request) => ({ request }));
}

async function storedThreads(step: Step, connection: Connection): Promise<number[]> {
  const folder = await jobFolder(step.env);
  try {
    const { mirror } = await openRepository(step, connection, folder);
    return (await mirror.refs.under(SESSION_REFS)).map(Number);
  } finally {
    await removeFolder({ folder, log: step.log });
  }
}

/** Oldest first. A command in a description is left to the thread's feed, which can tell whether it was edited. */
async function untriaged({ event }: Step, { http, github, details }: Connection): Promise<Missed[]> {
  const { id, owner, name } = event.repository;
  const { data: open } = await http.octokit.rest.pulls.list({ owner, repo: name, state: "open", ...LATEST });
  const missed: Missed[] = [];
  for (const pull of open.toReversed()) {
    if (pull.head.repo?.full_name === details.fullName || Date.now() - Date.parse(pull.updated_at) > RECENT_MS)
      continue;
    const payload = { pull_request: pull, repository: { id, name, owner: { login: owner } } };
    const trigger = parseAutomatic("pull_request.opened", payload, SLUG);
    if (trigger?.kind !== "request") continue;
    const { heads, runs } = await github.triage.stamp(pull.number);
    if (heads.length + runs.length === 0) missed.push({ request: trigger.request, also: trigger.also });
  }
  return missed;
}
