import { inspect } from "node:util";
import { isBusy, Outage } from "../session/outage.ts";
import { hash, type Repository } from "./command.ts";
import type { Move, Push } from "./types.ts";

export interface Remote {
  readonly url: string;
  /** Asked for at each use of the network, because a run can outlast a token. */
  readonly token?: () => Promise<string>;
  /** For an address that a repository chose. Git then goes this way only, and looks up no name itself. */
  readonly route?: () => Promise<{ readonly proxy: string } | { readonly addresses: readonly string[] }>;
  readonly signal?: AbortSignal;
}

/** The branches and tags or, with a pattern, the refs that match it. */
export async function listRemote(repository: Repository, remote: Remote, pattern?: string): Promise<string> {
  const { exitCode, output, errors } = await talk(repository, remote, [
    "ls-remote",
    ...(pattern ? ["--", remote.url, pattern] : ["--heads", "--tags", "--", remote.url]),
  ]);
  if (exitCode !== 0) throw failure(`Could not fetch from ${remote.url}:`, errors);
  return output;
}

export async function fetchInto(
  repository: Repository,
  remote: Remote,
  refspecs: readonly string[],
  signal = remote.signal,
): Promise<void> {
  const flags = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc"];
  const { exitCode, errors } = await talk(repository, { ...remote, signal }, [
    "fetch",
    ...flags,
    "--",
    remote.url,
    ...refspecs,
  ]);
  if (exitCode !== 0) throw failure(`Could not fetch from ${remote.url}:`, errors);
}

/** The connection failed, or the server could not cope. */
const UNREACHABLE =
  /failed to connect|couldn't connect|connection (refused|reset|timed out)|could not resolve|(operation|handshake) timed out|too slow|empty reply|(recv|send) failure|transfer closed|not closed cleanly|non-properly terminated|SSL_ERROR_SYSCALL|early EOF|unexpected disconnect|hung up unexpectedly|internal server error|error in commit_refs/i;
/** A server hangs up after these answers too. */
const ANSWERED = /not our ref|unadvertised object|no such remote ref|exceeds maximum/;

/** Whether git's words for a failed fetch or push tell of an outage. */
export function isUnreachable(errors: string): boolean {
  const status = /(?:returned error:|RPC failed; HTTP|tunnel failed, response|HTTP code) (\d{3})/.exec(errors)?.[1];
  return status ? isBusy(Number(status)) : UNREACHABLE.test(errors) && !ANSWERED.test(errors);
}

function failure(what: string, errors: string): Error {
  return new (isUnreachable(errors) ? Outage : Error)(`${what} ${errors}`);
}

/** Git's words for losing a race, whether the client or the server noticed. */
const LOST_RACE = /^\[rejected\] \((fetch first|non-fast-forward|stale info)\)|incorrect old value provided/;
const LOST_LOCK = /cannot lock ref \S+ (is at \w+ but expected|reference already exists)/;
/** The server turned the request away before it looked at the commit. */
const TURNED_AWAY = /returned error: 40[134]|could not read Username|Authentication failed|repository \S+ not found/;

export async function push(repository: Repository, remote: Remote, commit: string, branch: string): Promise<Push> {
  const ref = `refs/heads/${branch}`;
  if ((await repository.run(["check-ref-format", ref], { answers: [1] })).exitCode !== 0) {
    throw new Error(`${JSON.stringify(branch)} is not a valid branch name.`);
  }
  const args = ["push", "--porcelain", "--", remote.url, `${hash(commit)}:${ref}`];
  const result = readPush(await talk(repository, remote, args));
  if (typeof result !== "string") return result;
  throw failure(`The push to ${branch} may or may not have arrived. Fetch the branch to find out.`, result);
}

export async function swap(repository: Repository, remote: Remote, moves: readonly Move[]): Promise<Push> {
  const leases = moves.map(({ ref, from }) => `--force-with-lease=${ref}:${from ? hash(from) : ""}`);
  const refspecs = moves.map(({ ref, to }) => `${to ? hash(to) : ""}:${ref}`);
  const args = ["push", "--porcelain", "--atomic", ...leases, "--", remote.url, ...refspecs];
  // What the remote has is known from the refs themselves, which saves a round trip.
  const result = readPush(await talk(repository, remote, args, { negotiate: false }));
  if (typeof result !== "string") return result;
  throw failure(`The push to ${moves.map(({ ref }) => ref).join(", ")} may or may not have arrived.`, result);
}

/** Gives git's own words when they leave the result uncertain. */
function readPush({ exitCode, output, errors }: Exchange): Push | string {
  if (exitCode === 0) return { kind: "pushed" };

  const verdicts = [...output.matchAll(/^!\t[^\t]+\t(.*)$/gm)].map(([, words = ""]) => words);
  const [verdict = ""] = verdicts;
  if (verdicts.some((words) => LOST_RACE.test(words)) || LOST_LOCK.test(`${verdict}\n${errors}`))
    return { kind: "moved" };
  const said = [...errors.matchAll(/^remote: (.*)$/gm)].map(([, line = ""]) => line.trim()).filter(Boolean);
  const rejection = /^\[(?:remote )?rejected\] \((.*)\)$/.exec(verdict)?.[1];
  const reason = [...said, rejection].join("\n");
  // GitHub rejects a ref for its own faults too.
  if (rejection)
    return /internal server error|error in commit_refs/i.test(reason) ? reason : { kind: "refused", reason };
  if (!verdict && TURNED_AWAY.test(errors)) {
    return { kind: "refused", reason: [...new Set(said)].join("\n") || errors };
  }
  return errors;
}

interface Exchange {
  readonly exitCode: number;
  readonly output: string;
  readonly errors: string;
}

/** The only place that sees a token. It travels in git's environment, and is blanked in whatever comes back. */
async function talk(
  repository: Repository,
  remote: Remote,
  args: string[],
  { negotiate = true } = {},
): Promise<Exchange> {
  const [{ simpleGit }, token, route] = await Promise.all([import("simple-git"), remote.token?.(), remote.route?.()]);
  const credentials = Buffer.from(`x-access-token:${token}`).toString("base64");
  const settings = Object.entries({
    ...(route && routeSettings(new URL(remote.url), route)),
    ...(token !== undefined &&
      /^https?:/.test(remote.url) && { [`http.${remote.url}.extraHeader`]: `Authorization: Basic ${credentials}` }),
    // After a redirect, git would send the header to the new host.
    "http.followRedirects": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "120",
    // Otherwise a push sends the whole history when every branch has moved since the last fetch.
    "push.negotiate": String(negotiate),
  });
  const env: Record<string, string | undefined> = { ...repository.env, GIT_CONFIG_COUNT: String(settings.length) };
  // The route has taken the exceptions into account, and git may read them differently.
  for (const name of route ? Object.keys(env) : []) if (/^no_proxy$/i.test(name)) delete env[name];
  for (const [index, [key, value]] of settings.entries()) {
    env[`GIT_CONFIG_KEY_${index}`] = key;
    env[`GIT_CONFIG_VALUE_${index}`] = value;
  }

  const blank = (chunks: Buffer[]): string => {
    const text = Buffer.concat(chunks).toString().replaceAll(credentials, "***");
    return (token ? text.replaceAll(token, "***") : text).trim();
  };
  let exchange: Exchange = { exitCode: -1, output: "", errors: "git did not run" };
  await simpleGit({
    baseDir: repository.folder,
    abort: remote.signal,
    allowEnvironment: Object.keys(env),
    allowConfig: settings.map(([key]) => key),
    unsafe: { allowUnsafeConfigEnvCount: true },
    errors(_, { exitCode, stdOut, stdErr }) {
      exchange = { exitCode, output: blank(stdOut), errors: blank(stdErr).slice(-4000) };
      return undefined;
    },
  })
    // With DEBUG set, simple-git prints the environment that it starts git with.
    .env({ ...env, [inspect.custom]: () => "[hidden]" })
    .raw(args);
  return exchange;
}

function routeSettings(url: URL, route: Awaited<ReturnType<NonNullable<Remote["route"]>>>): Record<string, string> {
  if ("proxy" in route) return { "http.proxy": route.proxy };
  const addresses = route.addresses.map((address) => (address.includes(":") ? `[${address}]` : address));
  const pinned = `${url.hostname}:${url.port || 443}:${addresses.join(",")}`;
  return { "http.proxy": "", ...(!url.hostname.startsWith("[") && { "http.curloptResolve": pinned }) };
}
