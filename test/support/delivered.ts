const BRANCH = "agent/transcripts";

/** The text of the transcript branch's files with this extension, joined. */
export function published(repo, extension: string) {
  const paths = repo.paths(BRANCH).filter((path) => path.endsWith(extension));
  return paths.map((path) => repo.file(path, BRANCH)).join("\n");
}

export function keptPatch(repo) {
  return published(repo, ".patch");
}
