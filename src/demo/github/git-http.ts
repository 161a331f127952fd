import type { Context, Hono } from "hono";
import { auth } from "hono/utils/basic-auth";
import { launchGit } from "../../git/launch.ts";
import { PLAIN_GIT } from "./bare-repository.ts";
import { branchMoved } from "./pulls.ts";
import { failure } from "./rest.ts";
import { findRepository, fullName, type Hub, Refusal, type Repository, type Token } from "./state.ts";
import { allows, authenticate } from "./tokens.ts";
import type { Traffic } from "./traffic.ts";

/** Git's smart HTTP at each `clone_url`. For `failNext`, its routes are `git fetch` and `git push`. */
export function serveGit(app: Hono, hub: Hub, traffic: Traffic): void {
  traffic.serves("git fetch");
  traffic.serves("git push");
  const serve = async (context: Context, endpoint: string): Promise<Response> => {
    const pushing = (context.req.query("service") ?? endpoint) === "git-receive-pack";
    const { repository, token } = admitToGit(hub, context, pushing);
    const fault = context.req.method === "POST" ? traffic.takeFault(pushing ? "git push" : "git fetch") : undefined;
    if (fault && !fault.afterWrite) return failure(fault);
    const before = endpoint === "git-receive-pack" ? repository.git.branches() : undefined;
    const response = await httpBackend(context, endpoint, repository, token);
    if (before && token) {
      const after = repository.git.branches();
      for (const branch of new Set([...before.keys(), ...after.keys()])) {
        if (before.get(branch) !== after.get(branch))
          branchMoved(hub, repository, branch, token.account, after.get(branch));
      }
    }
    return fault ? failure(fault) : response;
  };
  app.get("/:owner/:repo/info/refs", (context) => serve(context, "info/refs"));
  app.post("/:owner/:repo/git-upload-pack", (context) => serve(context, "git-upload-pack"));
  app.post("/:owner/:repo/git-receive-pack", (context) => serve(context, "git-receive-pack"));
}

/** Unlike the REST API, git takes a token only as the password of basic authentication. */
export function admitToGit(hub: Hub, { req }: Context, pushing: boolean): { repository: Repository; token?: Token } {
  const repository = findRepository(hub, `${req.param("owner")}/${req.param("repo")}`.replace(/\.git$/, ""));
  const secret = auth(req.raw)?.password;
  if (secret === undefined && !pushing && repository?.private === false) return { repository };
  const token = authenticate(hub, secret);
  if (!repository || !token.reaches(repository)) throw new Refusal(404, "Repository not found.");
  if (!allows(token.permissions, "contents", pushing ? "write" : "read")) {
    throw new Refusal(403, `Permission to ${fullName(repository)}.git denied to ${token.account.login}.`);
  }
  return { repository, token };
}

async function httpBackend(
  { req }: Context,
  endpoint: string,
  repository: Repository,
  token: Token | undefined,
): Promise<Response> {
  // Git exits with an error after it has told the client what is wrong, so only its output counts.
  const { output } = await launchGit({
    args: ["http-backend"],
    input: new Uint8Array(await req.arrayBuffer()),
    maxBytes: 2 ** 30,
    env: {
      ...PLAIN_GIT,
      GIT_PROJECT_ROOT: repository.git.folder,
      GIT_HTTP_EXPORT_ALL: "1",
      PATH_INFO: `/${endpoint}`,
      REQUEST_METHOD: req.method,
      QUERY_STRING: new URL(req.url).search.slice(1),
      REMOTE_USER: token?.account.login,
      CONTENT_TYPE: req.header("content-type"),
      HTTP_CONTENT_ENCODING: req.header("content-encoding"),
      HTTP_GIT_PROTOCOL: req.header("git-protocol"),
      PROTECTED_BRANCHES: [...repository.protectedBranches].join(" "),
      SIGNED_BRANCHES: [...repository.signedBranches].join(" "),
      WORKFLOWS_PERMISSION: token?.permissions.workflows ?? "none",
    },
  });
  const end = output.indexOf("\r\n\r\n");
  const lines = output.subarray(0, end).toString().split("\r\n");
  const { Status = "200", ...headers } = Object.fromEntries(lines.map((line) => line.split(": ")));
  return new Response(output.subarray(end + 4), { status: Number.parseInt(Status, 10), headers });
}
