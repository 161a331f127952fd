import type { Grant } from "../../session/ask.ts";
import { code, fenced } from "../text/markdown.ts";

/** What `/agent remember` says. `rules` is the snippet that someone could add by hand. */
export const rememberReplies = {
  nothing: (): string => "There is nothing to remember yet. Answer an ask with `/agent always` first.",
  alreadyThere: (file: string): string => `There is nothing to add: ${code(file)} already allows or denies all of it.`,
  noCommits: (branch: string): string => `${code(branch)} has no commits to build on. Push one, then ask again.`,
  opened: (pull: number): string => `I opened #${pull}. Its rules apply to every run once it is merged.`,
  unreadable: (problems: string): string =>
    `I cannot add rules while the configuration has an error. Fix it, then ask again.\n\n${fenced(problems)}`,
  pushRefused: (reason: string, file: string, rules: string): string =>
    `GitHub refused the push:\n\n${fenced(reason)}\n\nAsk again once that is fixed, or add this to ${code(file)}:\n\n${fenced(rules, "yaml")}`,
  pullRefused: (reason: string, branch: string): string =>
    `The rules are on ${code(branch)}, but GitHub refused the pull request (${code(reason)}). Open it from that branch.`,
};

export function rememberTitle(thread: number): string {
  return `Remember what was allowed in #${thread}`;
}

export function rememberBody(grants: readonly Grant[], thread: number, requester: string): string {
  const exact = (text: string): string => code(text, { cell: false });
  return [
    `${code(requester)} asked me to make these answers from #${thread} permanent:`,
    grants
      .map(({ by, permission, pattern }) => `- ${code(by)} allowed ${code(permission)} for ${exact(pattern)}`)
      .join("\n"),
    "Once this is merged, no run in this repository asks about them. The last matching rule wins, so any deny that a new rule would have overridden now follows it.",
  ].join("\n\n");
}
