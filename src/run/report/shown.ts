// The worker's way to `Disclosure`, for all that it writes where people read it.
import type { Entry } from "../../session/events.ts";
import type { Run } from "../../session/run.ts";
import type { Session } from "../../session/session.ts";
import { SessionView } from "../../session/view.ts";
import { Disclosure, type Reader } from "../../transcript/disclosure.ts";
import type { Assignment } from "../job.ts";

type Showing = Pick<Assignment, "session" | "run" | "redactor">;

/** Each entry is masked and judged once, however often a status comment is written. */
const judged = new WeakMap<Session, { readonly disclosure: Disclosure; readonly masked: Entry[] }>();

/** The run's entries as a reader may see them. Masking comes first, as escaping for Markdown could disguise a secret. */
export function shownEntries({ session, run, redactor }: Showing, reader: Reader): Entry[] {
  const { disclosure, masked } = judged.get(session) ?? { disclosure: new Disclosure(), masked: [] };
  judged.set(session, { disclosure, masked });
  for (const entry of redactor.entries(session.entries.slice(masked.length))) {
    masked.push(entry);
    disclosure.learn(entry);
  }
  return run.entries.map(({ position }) => disclosure.show(masked[position - 1] as Entry, reader));
}

/** The run as the repository's readers may see it. */
export function publicRun(showing: Showing, reader: "thread" | "git" = "thread"): Run {
  return new SessionView(shownEntries(showing, reader)).run as Run;
}
