import type { ChangedFile } from "../../git/pull-diff.ts";
import { unlessRefused } from "../../github/api/errors.ts";
import type { Reviewers } from "../../github/words/triage.ts";
import type { Job } from "../job.ts";
import { written } from "./change.ts";
import { ownersOf } from "./codeowners.ts";

const MAX_OWNED_FILES = 200;
/** Each costs a request. */
const MAX_HISTORIES = 5;
const MAX_NAMES = 3;

/** Both sources are read on the default branch, where a pull request cannot choose its own reviewers. */
export async function suggestReviewers(job: Job, files: readonly ChangedFile[]): Promise<Reviewers> {
  const { github, mirror, start, thread } = job;
  const ranked = [...written(files), ...files.filter(({ generated }) => generated)];
  const paths = ranked.slice(0, MAX_OWNED_FILES).flatMap(({ path, oldPath }) => (oldPath ? [path, oldPath] : path));
  const histories = ranked
    .filter(({ status }) => status !== "added")
    .slice(0, MAX_HISTORIES)
    .map(({ path, oldPath }) => github.triage.authors(start.policy, oldPath ?? path).catch(unlessRefused));
  const [owning, ...authoring] = await Promise.all([ownersOf(mirror.files(start.policy), paths), ...histories]);

  const owners = commonest(owning, [thread.author]);
  const authors = authoring.flatMap((logins) => logins ?? []);
  return { owners, authors: commonest(authors, [thread.author, ...owners]) };
}

function commonest(logins: readonly string[], except: readonly string[]): string[] {
  const tally = new Map<string, { login: string; times: number }>();
  for (const login of logins.filter((name) => !name.endsWith("[bot]"))) {
    const key = login.toLowerCase();
    tally.set(key, { login, times: (tally.get(key)?.times ?? 0) + 1 });
  }
  for (const login of except) tally.delete(login.toLowerCase());
  return [...tally.values()]
    .sort((a, b) => b.times - a.times)
    .slice(0, MAX_NAMES)
    .map(({ login }) => login);
}
