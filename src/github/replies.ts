import { code } from "./markdown.ts";

const HELP = `Begin a line with \`/agent\`. You need write access to this repository.

| Command | What it does |
|---|---|
| \`/agent <anything>\` | Does the task, or answers the question. Changes arrive as a commit. |
| \`/agent stop\` | Stops the run. Its changes are kept as a patch. |
| \`/agent status\` | Shows how the latest run stands. |
| \`/agent retry\` | Tries the latest request again, from the changes that were kept. |
| \`/agent reset\` | Forgets the conversation so far. |
| \`/agent help\` | Shows this. |`;

/** The short answers to commands, kept together so that they share a voice. */
export const replies = {
  help: (): string => HELP,
  needsWriteAccess: (login: string): string =>
    `Only people with write access to this repository can give me commands, and ${code(login)} does not have it.`,
  noRuns: (): string => "I have not worked on this thread yet. Give me a task with `/agent <what to do>`.",
  nothingToStop: (): string => "Nothing is running here.",
  nothingToRetry: (): string => "There is no earlier request to retry. Give me one with `/agent <what to do>`.",
  nothingToAnswer: (): string => "I am not waiting for an answer here.",
  wasReset: (): string =>
    "I have forgotten our conversation. The next request starts afresh; nothing pushed was changed.",
  unsupported: (intent: string): string => `This version cannot ${code(intent)}. \`/agent help\` lists what it can do.`,
};
