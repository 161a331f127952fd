import type { Mirror } from "../../git/types.ts";
import type { Thread } from "../../github/types.ts";
import type { Start } from "../../session/events.ts";

/** Git cannot keep a branch of this name beside those in a folder of this name. */
export const AGENT_REF = "refs/heads/agent";

/** One of our own branches: `agent/name`, or `agent-name` in a repository that has a branch named `agent`. */
export function agentBranch({ flat }: Pick<Start, "flat">, name: string): string {
  return `agent${flat ? "-" : "/"}${name}`;
}

export function transcriptBranch(start: Pick<Start, "flat">): string {
  return agentBranch(start, "transcripts");
}

/** Names the branch that we make for a thread. Titles play no part, as they need not be valid in a name. */
export function homeName(thread: Thread): string {
  return `${thread.pull ? "pr" : "issue"}-${thread.number}`;
}

/** The first of our branches for `name`, `name-2`, `name-3`… that is free, or passes `isOurs`, since none is ever overwritten. */
export async function findBranch(
  mirror: Mirror,
  name: string,
  isOurs: (tip: string) => Promise<boolean> = async () => false,
): Promise<{ branch: string; exists: boolean }> {
  const tips = new Map((await mirror.refs.list()).map(({ name, id }) => [name, id]));
  const first = agentBranch(tips.has(AGENT_REF) ? { flat: true } : {}, name);
  for (let number = 1; ; number++) {
    const branch = number === 1 ? first : `${first}-${number}`;
    const ref = `refs/heads/${branch}`;
    // A folder of branches takes the name too.
    if ([...tips.keys()].some((other) => other.startsWith(`${ref}/`))) continue;
    const tip = tips.get(ref);
    if (!tip || (await isOurs(tip))) return { branch, exists: tip !== undefined };
  }
}

/** Where the branch is on GitHub now. */
export async function tipOf(mirror: Mirror, branch: string): Promise<string | undefined> {
  const ref = `refs/heads/${branch}`;
  return (await mirror.fetch([ref])).get(ref);
}
