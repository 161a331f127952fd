import { z } from "zod";
import { branchMoved } from "../pulls.ts";
import { inRepository, type RepositoryCall, type Routes } from "../rest.ts";
import { found, fullName, type Json, Refusal, timestamp } from "../state.ts";

const sha = z.string().regex(/^[0-9a-f]{40}$/);
const entry = z.object({
  path: z.string().regex(/^[^/]+$/),
  mode: z.enum(["100644", "100755", "040000", "160000", "120000"]),
  type: z.enum(["blob", "tree", "commit"]),
  sha,
});
const newCommit = z.object({
  message: z.string(),
  tree: sha,
  parents: z.array(sha).default([]),
  author: z.unknown().optional(),
  committer: z.unknown().optional(),
  signature: z.string().optional(),
});

/** It stands where a signature would, and is all that the fake's branches look for. */
const SIGNATURE = "gpgsig made by the fake GitHub";

export const gitDataRoutes: Routes = {
  "POST /repos/{owner}/{repo}/git/blobs": inRepository((call) => {
    call.needs("contents");
    const { content, encoding } = call.body(z.object({ content: z.string(), encoding: z.enum(["base64", "utf-8"]) }));
    const id = git(call, ["hash-object", "-w", "--stdin"], Buffer.from(content, encoding));
    return { status: 201, json: link(call, "blobs", id) };
  }),

  "POST /repos/{owner}/{repo}/git/trees": inRepository((call) => {
    call.needs("contents");
    const { tree } = call.body(z.strictObject({ tree: z.array(entry).min(1) }));
    const lines = tree.map(({ mode, type, sha, path }) => `${mode} ${type} ${sha}\t${path}\0`);
    const id = git(call, ["mktree", "-z"], Buffer.from(lines.join("")));
    return { status: 201, json: { ...link(call, "trees", id), truncated: false, tree } };
  }),

  "POST /repos/{owner}/{repo}/git/commits": inRepository((call) => {
    call.needs("contents");
    const { message, tree, parents, ...identity } = call.body(newCommit);
    git(call, ["rev-list", "--quiet", "--objects", tree, ...parents]);
    const { login: name, type } = call.token.account;
    const verified = type === "Bot" && Object.keys(identity).length === 0;
    const author = { name, email: `${name}@example.com`, date: timestamp(call.hub.now()) };
    const who = `${name} <${author.email}> ${Date.parse(author.date) / 1000} +0000`;
    const headers = [`tree ${tree}`, ...parents.map((id) => `parent ${id}`), `author ${who}`, `committer ${who}`];
    // As with real signatures, no two are alike.
    if (verified) headers.push(`${SIGNATURE} ${call.hub.nextId()}`);
    const text = Buffer.from(`${headers.join("\n")}\n\n${message}`);
    const id = git(call, ["hash-object", "-w", "-t", "commit", "--stdin"], text);
    const commit = (of: string): object => ({ ...link(call, "commits", of), html_url: link(call, "commits", of).url });
    const reason = verified ? "valid" : "unsigned";
    const json = {
      ...commit(id),
      node_id: `C_${id}`,
      author,
      committer: author,
      message,
      tree: link(call, "trees", tree),
      parents: parents.map(commit),
      verification: { verified, reason, signature: null, payload: null, verified_at: null },
    };
    return { status: 201, json };
  }),

  "GET /repos/{owner}/{repo}/git/ref/{ref}": inRepository((call) => {
    call.needs("contents");
    const branch = /^heads\/(.+)$/.exec(call.params.ref ?? "")?.[1] ?? "";
    return { json: refJson(call, branch, found(call.repository.git.branches().get(branch))) };
  }),

  "POST /repos/{owner}/{repo}/git/refs": inRepository((call) => {
    call.needs("contents");
    const request = call.body(z.object({ ref: z.string().startsWith("refs/heads/"), sha }));
    const branch = request.ref.slice("refs/heads/".length);
    if (call.repository.git.branches().has(branch)) throw new Refusal(422, "Reference already exists");
    return { status: 201, json: move(call, branch, request.sha) };
  }),

  "PATCH /repos/{owner}/{repo}/git/refs/{ref}": inRepository((call) => {
    call.needs("contents");
    const request = call.body(z.object({ sha, force: z.boolean().optional() }));
    const branch = call.params.ref?.replace(/^heads\//, "") ?? "";
    const tip = call.repository.git.branches().get(branch);
    if (!tip) throw new Refusal(422, "Reference does not exist");
    if (!request.force && git(call, ["rev-list", `${request.sha}..${tip}`])) {
      throw new Refusal(422, "Update is not a fast forward");
    }
    return { json: move(call, branch, request.sha) };
  }),
};

function move(call: RepositoryCall, branch: string, commit: string): Json {
  const { hub, repository, token } = call;
  const ref = `refs/heads/${branch}`;
  const added = [commit, "--not", "--branches"];
  if (repository.protectedBranches.has(branch)) throw new Refusal(422, `Protected branch update failed for ${ref}.`);
  const isSigned = (id: string): boolean => git(call, ["cat-file", "commit", id]).includes(`\n${SIGNATURE}`);
  const commits = git(call, ["rev-list", ...added]).match(/\w+/g) ?? [];
  if (repository.signedBranches.has(branch) && !commits.every(isSigned)) {
    throw new Refusal(422, "Commits must have verified signatures.");
  }
  if (git(call, ["log", "--format=", "--name-only", ...added, "--", ".github/workflows"])) call.needs("workflows");
  const workflowsOf = (id: string): string[] => git(call, ["ls-tree", "-r", id, "--", ".github/workflows"]).split("\n");
  const tips = repository.git.branches();
  // A new branch is refused too for a workflow that no branch has in that version, whichever commit wrote it.
  const known = new Set(tips.has(branch) ? [] : ["", ...[...tips.values()].flatMap(workflowsOf)]);
  if (!tips.has(branch) && !workflowsOf(commit).every((entry) => known.has(entry))) call.needs("workflows");
  git(call, ["update-ref", ref, commit]);
  branchMoved(hub, repository, branch, token.account, commit);
  return refJson(call, branch, commit);
}

function refJson(call: RepositoryCall, branch: string, commit: string): Json {
  const ref = `refs/heads/${branch}`;
  const object = { type: "commit", ...link(call, "commits", commit) };
  return { ref, node_id: `REF_${commit}`, url: link(call, "refs/heads", encodeURI(branch)).url, object };
}

function git({ repository }: RepositoryCall, args: readonly string[], input?: Uint8Array): string {
  try {
    return repository.git.run(args, input).trim();
  } catch {
    throw new Refusal(422, "Object does not exist");
  }
}

function link({ url, repository }: RepositoryCall, kind: string, id: string): { sha: string; url: string } {
  return { sha: id, url: `${url.origin}/repos/${fullName(repository)}/git/${kind}/${id}` };
}
