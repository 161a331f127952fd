// Why a commit is red. A part that cannot be read is only missing: it never holds a task up.

import { isBusy, Outage } from "../../session/outage.ts";
import { isStoreFailure } from "../../session/store-failure.ts";
import { isOwnCheck } from "../ownership.ts";
import type { Connection } from "./connection.ts";
import { isRefusal, statusOf } from "./errors.ts";
import { excerptLog } from "./log-excerpt.ts";
import { readPages } from "./pages.ts";
import { rateLimitIn } from "./rate-limit.ts";

const FAILED = ["failure", "timed_out", "error"];
const LOG_TIMEOUT_MS = 30_000;

export interface Failures {
  readonly checks: readonly FailedCheck[];
  /** A sentence for each part that could not be read. */
  readonly gaps: readonly string[];
}

/** A check run, or a commit status. */
export interface FailedCheck {
  readonly id: string;
  readonly name: string;
  readonly conclusion: string;
  readonly summary: string;
  /** Costs further requests. */
  details(): Promise<Details>;
}

interface Details {
  /** Each as `path:line: level: message`, the failures first. */
  readonly annotations: readonly string[];
  readonly log?: string;
  readonly gaps: readonly string[];
}

/** Sees each error before it becomes a gap, and throws those that are worth waiting out. */
export type Rethrow = (error: unknown) => void;

/** For a caller that can do without whatever GitHub fails to give. */
export function rethrowUnlessOfGitHub(error: unknown): void {
  if (rateLimitIn(error) || isStoreFailure(error)) throw error;
}

export async function readFailures(connection: Connection, ref: string, rethrow: Rethrow): Promise<Failures> {
  const gaps: string[] = [];
  const [runs, statuses] = await Promise.all([
    failedRuns(connection, ref, rethrow).catch(noting(gaps, rethrow, "Check runs", "checks")),
    failedStatuses(connection, ref).catch(noting(gaps, rethrow, "Commit statuses", "statuses")),
  ]);
  return { checks: [...(runs ?? []), ...(statuses ?? [])], gaps: gaps.sort() };
}

async function failedRuns(connection: Connection, ref: string, rethrow: Rethrow): Promise<FailedCheck[]> {
  const { octokit, at } = connection;
  const login = await connection.login();
  const runs = await readPages(async (page) => {
    const { data, headers } = await octokit.rest.checks.listForRef({ ...at, ref, ...page });
    return { data: data.check_runs, headers };
  });
  return runs
    .filter(
      ({ conclusion, name, app }) => FAILED.includes(conclusion ?? "") && !isOwnCheck({ name, app: app?.slug }, login),
    )
    .map(({ id, name, conclusion, output, app }) => ({
      id: `run-${id}`,
      name,
      conclusion: conclusion ?? "",
      summary: [output.title, output.summary, output.text].filter(Boolean).join("\n"),
      async details() {
        const gaps: string[] = [];
        const [annotations, log] = await Promise.all([
          output.annotations_count > 0
            ? readAnnotations(connection, id).catch(noting(gaps, rethrow, "Annotations", "checks"))
            : [],
          // A workflow's job has the id of its check run.
          app?.slug === "github-actions"
            ? readLog(connection, id).catch(noting(gaps, rethrow, "A job's log", "actions"))
            : undefined,
        ]);
        return { annotations: annotations ?? [], log, gaps };
      },
    }));
}

async function failedStatuses({ octokit, at }: Connection, ref: string): Promise<FailedCheck[]> {
  const statuses = await readPages((page) => octokit.rest.repos.listCommitStatusesForRef({ ...at, ref, ...page }));
  // They come newest first, and only a context's newest counts.
  return [...new Map(statuses.toReversed().map((status) => [status.context, status])).values()]
    .filter(({ state }) => FAILED.includes(state))
    .map(({ id, context, state, description, target_url }) => ({
      id: `status-${id}`,
      name: context,
      conclusion: state,
      summary: [description, target_url].filter(Boolean).join("\n"),
      details: async () => ({ annotations: [], gaps: [] }),
    }));
}

async function readAnnotations({ octokit, at }: Connection, check_run_id: number): Promise<string[]> {
  const { data } = await octokit.rest.checks.listAnnotations({ ...at, check_run_id, per_page: 100 });
  return data
    .toSorted((a, b) => Number(b.annotation_level === "failure") - Number(a.annotation_level === "failure"))
    .map(({ path, start_line, annotation_level, message }) => `${path}:${start_line}: ${annotation_level}: ${message}`);
}

/** The redirect leads to storage that is not GitHub's API, so it is followed by hand, without the token. */
async function readLog({ octokit, at }: Connection, job_id: number): Promise<string> {
  const { headers } = await octokit.rest.actions.downloadJobLogsForWorkflowRun({
    ...at,
    job_id,
    request: { redirect: "manual" },
  });
  const response = await fetch(headers.location ?? "", { signal: AbortSignal.timeout(LOG_TIMEOUT_MS) }).catch(() => {
    throw new Outage("The log's storage did not answer.");
  });
  if (response.ok && response.body) return excerptLog(response.body.pipeThrough(new TextDecoderStream()));
  await response.body?.cancel();
  throw new (isBusy(response.status) ? Outage : Error)(`The log's storage answered ${response.status}.`);
}

/** For `catch`. The error's own words are left out, since they may hold a log's signed address. */
function noting(gaps: string[], rethrow: Rethrow, part: string, permission: string): (error: unknown) => undefined {
  return (error) => {
    rethrow(error);
    const forbidden = statusOf(error) === 403 && isRefusal(error);
    gaps.push(
      `${part} could not be read${forbidden ? `, for want of the permission "${permission}: read"` : " from GitHub"}.`,
    );
    return undefined;
  };
}
