import type { Probot } from "probot";
import { statusOf } from "./api/errors.ts";
import { type HookLog, hookLog } from "./api/hook-log.ts";
import { type Http, openHttp, REPEATABLE, type TokenSource } from "./api/http.ts";
import { type OwnerFileReader, ownerFileReader } from "./api/owner-file.ts";
import { openPacer, type Pacer } from "./api/pacer.ts";
import { type ReadTokens, readTokens } from "./api/read-tokens.ts";
import { type InstallationToken, tokenCache } from "./api/tokens.ts";
import { connectGitHub } from "./client.ts";
import { DEFAULT_SLUG } from "./events/command.ts";
import type { GitHub, Meters, RepositoryRef } from "./types.ts";

export interface GitHubApp {
  readonly slug: string;
  /** A client whose tokens open this one repository. It neither writes nor gives git a token unless `fence` resolves. */
  connect(repository: RepositoryRef, fence?: () => Promise<void>): GitHub;
  readonly readOwnerFile: OwnerFileReader;
  readonly readToken: ReadTokens;
  readonly hooks: HookLog;
  /** Whether an installation has a repository at this moment. */
  reaches(installation: number, repository: number): Promise<boolean>;
}

/**
 * Probot holds the App's key and signs for it. Every request goes through our own client.
 * `meters` is not called until a repository is worked on.
 */
export async function openApp(probot: Probot, apiUrl: string, meters?: () => Meters): Promise<GitHubApp> {
  const signer = await probot.auth();
  const jwt = async (): Promise<string> => ((await signer.auth({ type: "app" })) as { token: string }).token;
  const http = openHttp(apiUrl, jwt, { pacer: meters && openPacer(meters, "app") });
  const pacers = new Map<number | undefined, Pacer>();
  function pacerOf(installation: number | undefined): Pacer | undefined {
    if (meters && !pacers.has(installation))
      pacers.set(installation, openPacer(meters, `installation/${installation}`));
    return pacers.get(installation);
  }
  const named = await readSlug(openHttp(apiUrl, jwt), apiUrl);
  if (!named) {
    probot.log.warn(`${apiUrl} does not name the App, so it is taken to be ${DEFAULT_SLUG}. Check GITHUB_API_URL.`);
  }
  const slug = named ?? DEFAULT_SLUG;
  const cached = tokenCache();
  /** What each installation's newest token may do. */
  const granted = new Map<number | undefined, InstallationToken["permissions"]>();
  const tokenFor = (repository: RepositoryRef): TokenSource =>
    cached(`${repository.installation}/${repository.id}/${repository.name}`, async () => {
      const minted = await mint(http, repository);
      granted.set(repository.installation, minted.permissions);
      return minted;
    });

  const readToken = readTokens(http);

  return {
    slug,
    readToken,
    hooks: hookLog(http),
    reaches: (installation, repository) => reaches(http, installation, repository),
    readOwnerFile: ownerFileReader(readToken, apiUrl, pacerOf),
    connect: (repository, fence) =>
      connectGitHub({
        repository,
        apiUrl,
        async token(options) {
          const token = await tokenFor(repository)(options);
          if (options?.writes) await fence?.();
          return token;
        },
        async mayPushWorkflows() {
          await tokenFor(repository)();
          const permissions = granted.get(repository.installation);
          return !permissions || permissions.workflows === "write";
        },
        pacer: pacerOf(repository.installation),
        self: async () => ({ login: `${slug}[bot]` }),
      }),
  };
}

/** Resolves to nothing where the address does not serve this route, as a gateway in front of GitHub may not. */
async function readSlug({ octokit }: Http, apiUrl: string): Promise<string | undefined> {
  try {
    return (await octokit.rest.apps.getAuthenticated()).data?.slug;
  } catch (cause) {
    // GitHub's own 404, for an APP_ID that it does not know, says "Integration not found".
    if (statusOf(cause) === 404 && !/integration/i.test((cause as Error).message)) return undefined;
    const settings = statusOf(cause) === 500 ? "GITHUB_API_URL" : "APP_ID, PRIVATE_KEY and GITHUB_API_URL";
    throw new Error(`Cannot sign in to ${apiUrl} as the App: ${(cause as Error).message}. Check ${settings}.`, {
      cause,
    });
  }
}

async function reaches({ octokit }: Http, installation_id: number, repository: number): Promise<boolean> {
  const least = { repository_ids: [repository], permissions: { metadata: "read" as const } };
  try {
    await octokit.rest.apps.createInstallationAccessToken({ installation_id, ...least, ...REPEATABLE });
    return true;
  } catch (error) {
    if (statusOf(error) === 404 || statusOf(error) === 422) return false;
    throw error;
  }
}

async function mint({ octokit }: Http, { installation, id, owner, name }: RepositoryRef): Promise<InstallationToken> {
  const advice = `Check that the App is installed on ${owner}/${name}.`;
  if (installation === undefined) throw new Error(`The event names no installation. ${advice}`);
  try {
    const { data } = await octokit.rest.apps.createInstallationAccessToken({
      installation_id: installation,
      // The id outlasts a renaming.
      ...(id ? { repository_ids: [id] } : { repositories: [name] }),
      ...REPEATABLE,
    });
    return data;
  } catch (cause) {
    // Without its status, so that this 404 is never taken for the answer to the request that needed the token.
    throw new Error(`GitHub gave no token: ${(cause as Error).message}. ${advice}`, { cause });
  }
}
