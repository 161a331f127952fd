/** The text of a `.gitmodules` with these addresses, by path. */
export function gitmodules(addresses: Record<string, string>) {
  return Object.entries(addresses)
    .map(([path, url]) => `[submodule "${path}"]\n\tpath = ${path}\n\turl = ${url}\n`)
    .join("");
}

/** The entry that names the tip of a fake repository. */
export const tipOf = (repo) => ({ submodule: repo.commits()[0].sha });

export const LFS_RULE = { ".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n" };
