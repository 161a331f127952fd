import { styleText } from "node:util";
import { printable } from "../cli/terminal.ts";
import type { Change } from "./github/state.ts";
import type { ModelRequest } from "./model/request.ts";
import type { Step } from "./model/steps.ts";

/** Prints what a maintainer would see on GitHub. */
export function narrate({ event, action, by, thread, post, branch }: Change): void {
  const who = by.login;
  if (event === "issues" && action === "opened") say(`${who} opened issue #${thread?.number}`, thread?.title);
  if (event === "issue_comment") say(`${who} ${action === "created" ? "commented" : "edited its comment"}`, post?.body);
  if (event === "reaction") say(`${who} reacted with 👀`);
  if (event === "push") say(`${who} pushed to ${branch}`);
  if (event === "pull_request" && action === "opened")
    say(`${who} opened pull request #${thread?.number}`, thread?.title);
}

/** Prints each of the scripted model's calls, and how the one before it ended. */
export function narrated(step: Step): Step {
  return async (request: ModelRequest): Promise<Step> => {
    let move = step;
    while (typeof move === "function") move = await move(request);
    const exit = request.lastMessage.match(/\[Exit code \d+\]$/);
    if (exit) console.log(styleText("dim", `      ${exit[0]}`));
    for (const part of move.kind === "reply" ? move.parts : []) {
      if (part.type === "call") console.log(styleText("dim", `    → ${part.tool} ${part.input}`));
    }
    return move;
  };
}

export function say(heading: string, markdown?: string): void {
  console.log(`\n${styleText("bold", printable(heading))}`);
  if (markdown) console.log(printable(forTerminal(markdown)).replaceAll(/^/gm, "  │ "));
}

function forTerminal(markdown: string): string {
  return markdown
    .replaceAll(/<!-- countersign:\S+ -->|<\/?(?:details|summary|sub)>|\*\*/g, "")
    .replaceAll(/\[([^[\]\n]+)\]\(http[^()\s]+\)/g, "$1")
    .replaceAll(/\n{3,}/g, "\n\n")
    .trim();
}
