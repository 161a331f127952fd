// Dependencies that are git repositories. Package managers leave fetching them to git.
import { unescape as percentDecode } from "node:querystring";
import { isAt, type ReadOnlyRoute, Refusal, targetOf } from "../../sandbox/egress/read-only.ts";
import type { ToolSettings } from "../../sandbox/protocol/wire.ts";

const FETCH = /^(GET|POST) \/([\w-]+\/[\w.-]+?)(?:\.git)?\/(info\/refs\?service=)?git-upload-pack$/;

/** The sandbox chooses the names, and each can cost a call to GitHub. */
const MAX_REPOSITORIES = 200;

/** `refused` says why this run has no leave to read a repository, should it be private. */
type Access = { readonly token: () => Promise<string> } | { readonly refused: string };

/** The GitHub that the run's repository is on. */
export interface GitHost {
  readonly origin: string;
  /** Patterns of `owner/name`, for the private repositories that this run may have leave to read. */
  readonly leave: readonly string[];
  access(fullName: string): Promise<Access>;
}

/** Lets git fetch from GitHub once the host is admitted, with a token where the run has leave, and never push. */
export function gitRoute({ origin, access }: GitHost, admits: (host: string) => boolean): ReadOnlyRoute {
  const at = new URL(origin);
  const { host } = targetOf(at);
  const known = new Map<string, Promise<Access>>();

  function accessTo(name: string): Promise<Access> {
    if (!known.has(name) && known.size >= MAX_REPOSITORIES) {
      return Promise.resolve({ refused: `A sandbox can fetch at most ${MAX_REPOSITORIES} private repositories.` });
    }
    const answer = known.get(name) ?? access(name);
    known.set(name, answer);
    answer.catch(() => known.delete(name));
    return answer;
  }

  return {
    client: "git",
    covers: (target) => isAt(at, target),
    async resolve(method, url) {
      const path = url.pathname + url.search;
      if (percentDecode(path).includes("git-receive-pack")) return new Refusal(403, "A sandbox cannot push.");
      const [, verb, name, discovery] = FETCH.exec(`${method} ${path}`) ?? [];
      if (url.origin !== origin || !name || (verb === "GET") !== Boolean(discovery)) return undefined;
      if (!admits(host)) return new Refusal(403, `The network permission does not allow ${host}.`);

      // A repository that was renamed is judged again under its new name.
      const locate = (target: URL): URL | undefined => (target.origin === origin ? target : undefined);
      const given = await accessTo(name.toLowerCase());
      if ("refused" in given) return { url, locate, hint: () => given.refused };
      const login = Buffer.from(`x-access-token:${await given.token()}`).toString("base64");
      return { url, locate, named: true, authorization: `Basic ${login}` };
    },
  };
}

/** A sandbox has no key and no way out for SSH. Hosts serve the same repositories over HTTPS. */
export function gitSettings(github: GitHost | undefined): ToolSettings {
  const rewrite = (to: string, ...prefixes: string[]): string =>
    `[url "${to}"]\n${prefixes.map((prefix) => `\tinsteadOf = ${prefix}\n`).join("")}`;
  const sections = [rewrite("https://", "ssh://git@", "git+ssh://git@")];
  if (github) {
    const { hostname } = new URL(github.origin);
    // Git shows a remote as it is rewritten, and projects' tests often make one in the short form. Package managers
    // use that for private repositories only.
    const short = github.leave.length > 0 ? [`git@${hostname}:`] : [];
    const forms = [`ssh://git@${hostname}/`, `git+ssh://git@${hostname}/`, ...short];
    sections.push(rewrite(`${github.origin}/`, ...forms));
  }
  return {
    files: { ".gitconfig": sections.join("") },
    variables: { CARGO_NET_GIT_FETCH_WITH_CLI: "true" },
    gitOrigins: github && [github.origin],
  };
}
