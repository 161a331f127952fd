import { UsageError } from "../src/cli/exit.ts";
import { statusOf, unlessDeclined, unlessRefused } from "../src/github/api/errors.ts";
import { type Http, REPEATABLE } from "../src/github/api/http.ts";
import type { Repository, RepositoryRef } from "../src/github/types.ts";

/** The account of a workflow's own GITHUB_TOKEN. */
export const WORKFLOW_BOT = "github-actions[bot]";

const PERMISSIONS = ["contents", "issues", "pull-requests"] as const;
const PROBE_TIMEOUT_MS = 30_000;

/** The account that the token writes as. REST names only people, and GraphQL names Apps too. */
export async function identify({ octokit }: Http): Promise<string> {
  const person = await octokit.rest.users.getAuthenticated().catch((cause) => {
    if (statusOf(cause) !== 401) return unlessRefused(cause);
    throw new UsageError("GitHub does not accept the input `github-token`. It may have expired.", { cause });
  });
  if (person) return person.data.login;

  const answer = await octokit
    .graphql<{ viewer?: { login: string } } | undefined>("{ viewer { login } }", REPEATABLE)
    .catch(unlessDeclined);
  // GraphQL spells some bots without the suffix that their comments carry.
  return answer?.viewer ? answer.viewer.login.replace(/(?:\[bot\])?$/, "[bot]") : WORKFLOW_BOT;
}

/** GITHUB_TOKEN never may. Of other tokens, only a classic personal one says what it may do. */
export async function mayPushWorkflows({ octokit }: Http, login: string): Promise<boolean> {
  if (login.endsWith("[bot]")) return login !== WORKFLOW_BOT;
  const scopes = (await octokit.rest.users.getAuthenticated()).headers["x-oauth-scopes"];
  return !scopes || /\bworkflow\b/.test(scopes);
}

/**
 * What the token may not write. GitHub has no way to ask, so each probe is a write that cannot succeed. One that gets
 * no clear answer proves nothing, and the work goes ahead.
 */
export async function missingPermissions(
  { octokit }: Http,
  token: string,
  { owner, name: repo, cloneUrl, defaultBranch }: RepositoryRef & Repository,
): Promise<string[]> {
  const { issues, pulls } = octokit.rest;
  const lacks = await Promise.all([
    refusesPush(cloneUrl, token),
    refusesWrite(issues.update({ owner, repo, issue_number: 0 }), () => issues.create({ owner, repo, title: "" })),
    refusesWrite(pulls.update({ owner, repo, pull_number: 0 }), () =>
      pulls.create({ owner, repo, title: "", head: defaultBranch, base: defaultBranch }),
    ),
  ]);
  return PERMISSIONS.filter((_, index) => lacks[index]);
}

/**
 * An edit of a thread that cannot exist is harmless anywhere, but may be answered before permission is checked.
 * GitHub itself, known by its header, is then asked for a thread with no title. An imitation might open that one.
 */
async function refusesWrite(edit: Promise<unknown>, createUntitled: () => Promise<unknown>): Promise<boolean> {
  try {
    await edit.catch((error) => {
      if (statusOf(error) === 404 && error.response?.headers["x-github-request-id"]) return createUntitled();
      throw error;
    });
    return false;
  } catch (error) {
    // A repository that keeps workflows from opening pull requests also answers 403, in other words.
    return statusOf(error) === 403 && /not accessible by/i.test((error as Error).message);
  }
}

/** The first request of a push, which only lists refs. */
async function refusesPush(cloneUrl: string, token: string): Promise<boolean> {
  const response = await fetch(`${cloneUrl}/info/refs?service=git-receive-pack`, {
    headers: { authorization: `Basic ${Buffer.from(`x-access-token:${token}`).toString("base64")}` },
    redirect: "manual",
    signal: AbortSignal.timeout(PROBE_TIMEOUT_MS),
  }).catch(() => undefined);
  await response?.body?.cancel();
  return response?.status === 403;
}

export function permissionAdvice(missing: readonly string[], login: string): string {
  const lacks = `The token lacks ${missing.map((name) => `\`${name}: write\``).join(", ")}, so nothing was started.`;
  if (login !== WORKFLOW_BOT) return `${lacks} Grant that to the token of \`${login}\` in the input \`github-token\`.`;
  const yaml = ["permissions:", ...PERMISSIONS.map((name) => `  ${name}: write`)].join("\n");
  return `${lacks} Add this to the job in the workflow:\n\n\`\`\`yaml\n${yaml}\n\`\`\``;
}
