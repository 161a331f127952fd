import type { AskState } from "../../session/ask.ts";
import { abridge } from "../../session/shorten.ts";
import { inUtc } from "../api/rate-limit.ts";
import { code, fenced } from "../text/markdown.ts";

const HELP = `Begin a line with \`/agent\`. You need write access to this repository.

| Command | What it does |
|---|---|
| \`/agent <anything>\` | Does the task, or answers the question. Changes arrive as a commit. |
| \`/agent --base BRANCH <task>\` | On an issue, starts from that branch and targets it. |
| \`/agent plan <task>\` | Posts a plan. Approving it starts the work. |
| \`/agent review [focus]\` | Reviews the pull request, with findings on their lines. |
| \`/agent triage\` | Sums up and labels the pull request or issue. |
| \`/agent setup[: advice]\` | Works out how this repository is tested, and proposes \`.github/agent.yml\`. |
| \`/agent <command> <arguments>\` | Runs one of this repository's own commands. |
| \`/agent approve [id]\` | Allows what I asked about, this once. |
| \`/agent always [id]\` | Also allows the pattern that the ask shows, for this session. |
| \`/agent deny [id][: reason]\` | Refuses it. I carry on with your reason. |
| \`/agent remember\` | Opens a pull request that makes this session's \`always\` answers permanent. |
| \`/agent stop\` | Stops the run. Its changes are kept as a patch. |
| \`/agent status\` | Shows how the latest run stands. |
| \`/agent retry\` | Tries the latest request again, from the changes that were kept. |
| \`/agent undo\` | Adds a commit that reverts my latest one. Repeat it to go further back. |
| \`/agent redo\` | Adds a commit that brings back what was last undone. |
| \`/agent reset\` | Forgets the conversation so far. |
| \`/agent help\` | Shows this. |`;

/** A line for each ask, with a link to its comment. */
export function listAsks(asks: readonly AskState[]): string {
  return asks.map((state) => `- ${nameAsk(state)}`).join("\n");
}

export function nameAsk({ ask, comment }: AskState): string {
  const [item, ...others] = ask.items;
  const subject = item && code(`${item.permission}: ${abridge(item.subject, 100)}`, { cell: false });
  const about = subject ? `${subject}${others.length > 0 ? ` and ${others.length} more` : ""}` : `a ${ask.kind}`;
  return `${comment ? `[${code(ask.id)}](${comment.url})` : code(ask.id)}, ${about}`;
}

function howToAnswer(asks: readonly AskState[]): string {
  const commands = ({ ask: { kind, id } }: AskState): string =>
    kind === "question"
      ? code("/agent <your answer>")
      : `${code(`/agent approve ${id}`)} or ${code(`/agent deny ${id}`)}`;
  return asks.map((state) => `- ${nameAsk(state)}: ${commands(state)}`).join("\n");
}

/** The short answers to commands, kept together so that they share a voice. */
export const replies = {
  help: (): string => HELP,
  needsWriteAccess: (login: string): string =>
    `Only people with write access to this repository can give me commands, and ${code(login)} does not have it.`,
  tooManyRequests: (login: string, most: number, until: Date): string =>
    `${code(login)} has reached the operator's limit of ${most === 1 ? "one request" : `${most} requests`} an hour (\`limits.user_requests_per_hour\`), which lifts at ${inUtc(until)}. Ask again then: until that time I act only on \`stop\`, \`approve\`, \`always\` and \`deny\`.`,
  unreadableTriggers: (problems: string): string =>
    `I cannot tell whether this thread is meant for me, because the configuration cannot be read. Fix it, then label or assign again.\n\n${fenced(problems, "text")}`,
  stoppedRepairing: (attempts: number): string =>
    `Checks still fail after ${attempts === 1 ? "one attempt" : `${attempts} attempts`} to repair them, so I have stopped trying. Tell me what to do with \`/agent <task>\`.`,
  noRuns: (): string => "I have not worked on this thread yet. Give me a task with `/agent <what to do>`.",
  nothingToStop: (): string => "Nothing is running here.",
  nothingToRetry: (): string => "There is no earlier request to retry. Give me one with `/agent <what to do>`.",
  whichAsk(pending: readonly AskState[], named: string | undefined): string {
    if (pending.length === 0) return "I am not waiting for an answer here.";
    const problem = named ? `There is no ask ${code(named)} here.` : "I cannot tell which ask you mean.";
    return `${problem} Nothing has changed. Answer with the id of one of these:\n\n${listAsks(pending)}`;
  },
  alreadyAnswered: ({ ask, answer }: AskState): string =>
    `Ask ${code(ask.id)} is already settled${answer?.by ? `, by ${code(answer.by)}` : ""}. The first answer holds.`,
  tooLate: ({ ask }: AskState): string => `Ask ${code(ask.id)} had expired, so this changes nothing.`,
  notAnApprover: (login: string, approvers: readonly string[]): string =>
    `${code(login)} may not answer asks here, so nothing has changed. The approvers are: ${approvers.map((entry) => code(entry)).join(", ")}.`,
  notAVerdict: (pending: readonly AskState[]): string =>
    `That does not count as an answer, so nothing was approved, denied or started. Post one of these as a comment:\n\n${howToAnswer(pending)}`,
  queued: (pending: readonly AskState[]): string =>
    `I will get to this once I have an answer, or after \`/agent stop\`. I am waiting on:\n\n${howToAnswer(pending)}`,
  wasReset: (): string =>
    "I have forgotten our conversation. The next request starts afresh; nothing pushed was changed.",
  unsupported: (intent: string): string => `This version cannot ${code(intent)}. \`/agent help\` lists what it can do.`,
};
