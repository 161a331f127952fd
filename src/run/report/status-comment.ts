import { renderRules } from "../../config/rules/remember.ts";
import { isRefusal, unlessRefused } from "../../github/api/errors.ts";
import { rateLimitIn } from "../../github/api/rate-limit.ts";
import { type Delivery, MAX_INLINE_PATCH_BYTES, renderProgress, renderReceipt } from "../../github/words/receipt.ts";
import { grantsOf } from "../../session/ask.ts";
import type { Entry } from "../../session/events.ts";
import { type Phase, phaseOf } from "../../session/phase.ts";
import { todosOf } from "../../session/todos.ts";
import type { Assignment } from "../job.ts";
import { placeOf } from "./reply.ts";
import { notifyOfEnd } from "./requesters.ts";
import { publicRun } from "./shown.ts";

/** GitHub allows about 500 writes of content an hour, shared by all of an installation's runs. */
const EDIT_INTERVAL_MS = 15_000;
/** People wait for a change of the phase or the checklist, and for the link to the live page, so those are shown sooner. */
const CHECKLIST_INTERVAL_MS = 3_000;

/** A run's one comment, which shows its progress and then becomes its receipt. */
export class StatusComment {
  readonly #assignment: Assignment;
  #writing: Promise<unknown> = Promise.resolve();
  #timer: NodeJS.Timeout | undefined;
  #shownAt = 0;
  #shownPhase: Phase | undefined;

  constructor(assignment: Assignment) {
    this.#assignment = assignment;
    if (assignment.run.ended || assignment.run.parked) return;
    assignment.session.updates.on("entry", this.#schedule);
    this.#showProgress();
  }

  /** Rejects when the receipt should be tried again later. */
  async finish(delivery: Delivery): Promise<void> {
    await this.close();
    const { redactor, log } = this.#assignment;
    // A receipt has no room for a larger patch, and masking one would hold up other runs.
    const quoted = delivery.patch && delivery.patch.length <= MAX_INLINE_PATCH_BYTES ? delivery.patch : undefined;
    const patch = quoted && Buffer.from(redactor.text(Buffer.from(quoted).toString()));
    const run = publicRun(this.#assignment);
    const grants = [...run.asks.values()].flatMap(grantsOf);
    const rules = grants.length > 0 ? renderRules(grants) : undefined;
    try {
      const text = renderReceipt(run, { ...delivery, patch, rules });
      const comment = await this.#write(text);
      await notifyOfEnd(this.#assignment, { text, url: comment.url });
      await this.#removeDuplicates(comment);
    } catch (error) {
      if (!isRefusal(error)) throw error;
      log.error({ err: error, run: this.#assignment.run.id }, "GitHub refused the receipt");
    }
  }

  /** What a parked run's comment says stands for days, so unlike progress it is not left to chance. */
  async showParked(): Promise<void> {
    const writing = this.#write(renderProgress(publicRun(this.#assignment)));
    await writing.then((comment) => this.#removeDuplicates(comment)).catch(unlessRefused);
  }

  async close(): Promise<void> {
    this.#assignment.session.updates.off("entry", this.#schedule);
    clearTimeout(this.#timer);
    await this.#writing;
  }

  readonly #schedule = (entry: Entry): void => {
    const { type } = entry;
    const { run, lease } = this.#assignment;
    if (type === "ask.posted" || type === "ask.closed") this.#showProgress();
    else if (todosOf(entry) || phaseOf(run) !== this.#shownPhase || (type === "run.prepared" && lease.pageUrl)) {
      clearTimeout(this.#timer);
      const wait = Math.max(0, this.#shownAt + CHECKLIST_INTERVAL_MS - performance.now());
      this.#timer = setTimeout(() => this.#showProgress(), wait);
    } else this.#timer ??= setTimeout(() => this.#showProgress(), EDIT_INTERVAL_MS);
  };

  /** Progress is a courtesy: the run neither waits for it nor fails with it. */
  #showProgress(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#shownAt = performance.now();
    this.#shownPhase = phaseOf(this.#assignment.run);
    this.#writing = this.#writing
      .then(() => this.#write(renderProgress(publicRun(this.#assignment)), { courtesy: true }))
      .catch((error) => {
        if (!rateLimitIn(error)) this.#assignment.log.warn({ err: error }, "Could not update the status comment");
      });
  }

  #removeDuplicates({ id }: { id: number }): Promise<void> {
    const { github, request, run } = this.#assignment;
    return github.removeDuplicates(placeOf(request), [id, ...run.all("ask.posted").map(({ comment }) => comment.id)]);
  }

  async #write(text: string, { courtesy = false } = {}): Promise<{ id: number; url: string }> {
    const { github, request, run, lease } = this.#assignment;
    // Until the run is prepared, nobody knows whether its transcript may be public.
    const page = run.prepared && (await lease.pageUrl?.());
    const body = page ? `${text}\n\n[${run.ended ? "Open the session" : "Watch it live"}](${page})` : text;
    lease.signal.throwIfAborted();
    return github.ensureComment(placeOf(request), { key: `run-${run.id}`, body, courtesy });
  }
}
