import type { Mirror } from "../../git/types.ts";
import type { Thread } from "../../github/types.ts";

export const TRANSCRIPT_BRANCH = "agent/transcripts";

/** The branch that we make for a thread. Titles play no part, as they need not be valid in a name. */
export function homeBranch(thread: Thread): string {
  return `agent/${thread.pull ? "pr" : "issue"}-${thread.number}`;
}

/** The first of `name`, `name-2`, `name-3`… that does not exist, since no branch is ever overwritten. */
export async function freeBranch(mirror: Mirror, name: string): Promise<string> {
  for (let number = 1; ; number++) {
    const branch = number === 1 ? name : `${name}-${number}`;
    if (!(await tipOf(mirror, branch))) return branch;
  }
}

/** Where the branch is on GitHub now. */
export async function tipOf(mirror: Mirror, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  return (await mirror.fetch([ref])).get(ref);
}
