import { fenced } from "../src/github/text/markdown.ts";
import type { GitHub, NewIssue, Thread } from "../src/github/types.ts";
import { NO_THREAD, type Request } from "../src/session/request.ts";

const NOWHERE: Thread = { number: NO_THREAD, title: "", body: "", author: "", open: true, url: "", labels: [] };

/**
 * A client on which `NO_THREAD` is an empty thread that swallows comments. An ask needs a place where it can be
 * answered, so the first one opens an issue, which stands for that thread from then on.
 */
export function withoutThread(github: GitHub, follow: (issue: number) => Promise<void>, request: Request): GitHub {
  let issue: number | undefined;
  const actual = (number: number): number | undefined => (number === NO_THREAD ? issue : number);

  async function thread(number: number): Promise<Thread> {
    const known = actual(number);
    return known ? github.thread(known) : NOWHERE;
  }

  return {
    ...github,
    thread,
    discussion: async (about) => (about.number === NO_THREAD ? [] : github.discussion(about)),
    async ensureComment(place, comment) {
      const known = actual(place.thread);
      return known ? github.ensureComment({ ...place, thread: known }, comment) : { id: 0, url: "" };
    },
    async removeDuplicates(place, used) {
      const known = actual(place.thread);
      if (known) await github.removeDuplicates({ ...place, thread: known }, used);
    },
    async ensureAskComment(about, comment) {
      if (about.number !== NO_THREAD) return github.ensureAskComment(about, comment);
      issue ??= await github.ensureIssue(holdingIssue(request));
      await follow(issue);
      return github.ensureAskComment(await thread(issue), comment);
    },
  };
}

function holdingIssue({ key, origin, text }: Request): NewIssue {
  const body = [
    `[A workflow](${origin.url}) gave me this task, and I need an answer before I can go on. My question is below.`,
    fenced(text, "text"),
    "Closing this issue cancels the task.",
  ];
  return { key: `hold-${key}`, title: "Countersign is waiting for an answer", body: body.join("\n\n") };
}
