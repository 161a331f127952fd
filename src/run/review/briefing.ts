import type { Agent } from "../../agent/agent.ts";
import { compose } from "../../agent/compose.ts";
import { visible } from "../../github/text/markdown.ts";
import { element } from "../../session/element.ts";
import type { EventOf } from "../../session/events.ts";
import { newest, quoteRemark, quoteThread, writersAmong } from "../briefing/quotes.ts";
import type { Job } from "../job.ts";
import type { EarlierFinding } from "./earlier.ts";
import { focusOf, type Survey } from "./survey.ts";

const MAX_FINDING_CHARS = 600;
const MAX_SUMMARY_CHARS = 4_000;
const MAX_SUMMARIES = 5;

export async function briefReview(job: Job, agent: Agent, survey: Survey, base: string): Promise<EventOf<"message">> {
  const { github, thread, start, config } = job;
  const { since, reviews, earlier, diff } = survey;
  const { remarks } = newest((await github.discussion(thread)).filter(({ ours }) => !ours));
  const writers = await writersAmong(github, [thread.author, ...remarks.toReversed().map(({ author }) => author)]);

  const before = [
    quoteThread(thread, writers).text,
    ...remarks.map((remark) => quoteRemark(remark, writers).text),
    reviews.length > 0 &&
      "You have reviewed this pull request before, as follows. Repeat none of it, in any words. " +
        "Check each open finding whose lines have changed, and list it under `fixed` if its fault is gone.",
    ...reviews
      .slice(-MAX_SUMMARIES)
      .map(({ body }) => element("comment", { by: "you" }, visible(body).slice(0, MAX_SUMMARY_CHARS))),
    ...earlier.map(quoteFinding),
    since && `This diff has only the hunks that are new or different since you reviewed ${since}.`,
    element("diff", { trust: !writers.has(thread.author) && "untrusted" }, diff.text),
    `The numbers are lines of the new files. \`git diff ${base}...${start.commit} -- <path>\` shows any file's change.`,
    "<request>\n",
  ];
  const focus = visible(focusOf(job));
  const command = config.commands.get("review");
  const asked = command
    ? { command: { ...command, subtask: false }, args: focus }
    : `Review this pull request.${focus && ` Concentrate on this: ${focus}`}`;
  return compose(agent, asked, { before: before.filter(Boolean).join("\n\n"), after: "\n</request>" });
}

function quoteFinding({ id, path, line, body, resolved, changed }: EarlierFinding): string {
  const state = resolved ? "resolved" : `open, lines ${changed ? "changed" : "unchanged"}`;
  return element("comment", { by: "you", id, path, line, state }, visible(body).slice(0, MAX_FINDING_CHARS));
}
