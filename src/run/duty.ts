import type { Asker } from "../agent/ask.ts";
import type { Delivery } from "../github/words/receipt.ts";
import type { Outcome } from "../session/events.ts";
import type { InboxWatch } from "./inbox.ts";
import type { Assignment, Job } from "./job.ts";

/** What differs between the kinds of run. Each part may be called again after a crash, and must not repeat itself. */
export interface Duty {
  /** Lets the agent work. It may reject with `Parked`. */
  perform(job: Job, inbox: InboxWatch, asker: Asker): Promise<Outcome>;
  /** Publishes the result of a run that has ended, however it did. Resolves to a patch to keep beside the transcript. */
  deliver(job: Job): Promise<Uint8Array | undefined>;
  reporter(assignment: Assignment): Reporter;
}

/** Tells the thread of a run's progress, and in the end gives its receipt. */
export interface Reporter {
  /** Rejects when the receipt should be tried again later. */
  finish(delivery: Delivery): Promise<void>;
  close(): Promise<void>;
}
