import { inRepository, type Routes } from "../rest.ts";
import { found, type Repository } from "../state.ts";

export const contentRoutes: Routes = {
  "GET /repos/{owner}/{repo}/contents/{path}": inRepository(({ repository, params, url, needs }) => {
    needs("contents");
    const { git, defaultBranch } = repository;
    const path = found(git.paths(defaultBranch).find((each) => each === params.path));
    const blob = blobJson(repository, git.run(["rev-parse", `${defaultBranch}:${path}`]).trim());
    const _links = { self: url.href, git: null, html: null };
    const addresses = { url: url.href, git_url: null, html_url: null, download_url: null, _links };
    return { json: { type: "file", name: path.split("/").at(-1), path, ...blob, ...addresses } };
  }),

  "GET /repos/{owner}/{repo}/git/blobs/{file_sha}": inRepository(({ repository, params, url, needs }) => {
    needs("contents");
    const blobs = repository.git.run(["cat-file", "--batch-all-objects", "--batch-check=%(objecttype) %(objectname)"]);
    const sha = found(blobs.split("\n").includes(`blob ${params.file_sha}`) ? params.file_sha : undefined);
    return { json: { ...blobJson(repository, sha), url: url.href, node_id: `B_${sha}` } };
  }),
};

function blobJson({ git }: Repository, sha: string): { sha: string; size: number; encoding: string; content: string } {
  const bytes = Buffer.from(git.run(["cat-file", "blob", sha]));
  return { sha, size: bytes.length, encoding: "base64", content: bytes.toString("base64").replace(/.{1,60}/g, "$&\n") };
}
