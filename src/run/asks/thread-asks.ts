import { once } from "node:events";
import { type Asker, answer, Parked } from "../../agent/ask.ts";
import { isRefusal, unlessRefused } from "../../github/api/errors.ts";
import { fitsInComment, renderAsk } from "../../github/words/ask.ts";
import type { AskState } from "../../session/ask.ts";
import type { Request } from "../../session/request.ts";
import { oneAtATime } from "../../session/turns.ts";
import type { Job } from "../job.ts";
import { requestersOf } from "../report/requesters.ts";
import { publicRun } from "../report/shown.ts";
import { hearAnswer } from "./verdicts.ts";

/** A run's asks, as comments on its thread. */
export class ThreadAsks implements Asker {
  readonly #job: Job;
  /** A verdict that was refused must not be heard again, or it could count for a later ask. */
  readonly #heard = new Set<string>();
  readonly #inTurn = oneAtATime();

  constructor(job: Job) {
    this.#job = job;
  }

  /** Stays warm for a while, in case the answer comes quickly, unless the worker is leaving. */
  async wait(state: AskState, signal: AbortSignal): Promise<void> {
    const { session, config, lease } = this.#job;
    await this.#reviewQuietly();
    // Nobody can answer an ask that is not there, so it is not worth a sandbox.
    if (!state.comment && !state.answer) throw new Parked();
    const cold = new AbortController();
    const timer = setTimeout(() => cold.abort(), Math.min(config.asks.parkAfterMs, config.asks.expireAfterMs));
    const either = AbortSignal.any([signal, cold.signal, lease.leaving ?? signal]);
    try {
      while (!state.answer) await once(session.updates, "entry", { signal: either });
    } catch {
      signal.throwIfAborted();
      await this.#reviewQuietly();
      if (!state.answer) throw new Parked();
    } finally {
      clearTimeout(timer);
    }
  }

  /**
   * Posts new asks, hears the answers among `requests`, expires what is due, and shows answers in the comments.
   * Reviews take turns, so that of two verdicts the first holds.
   */
  review(requests: readonly Request[]): Promise<void> {
    return this.#inTurn(async () => {
      const job = this.#job;
      for (const state of job.run.pendingAsks) if (!state.comment) await this.#post(state);
      for (const request of requests.filter(({ key }) => !this.#heard.has(key))) {
        await hearAnswer(job, request);
        this.#heard.add(request.key);
      }
      for (const state of job.run.pendingAsks) {
        if (expiryOf(job, state) <= new Date()) await answer(job, state.ask.id, { verdict: "expired" });
      }
      for (const state of job.run.asks.values()) if (state.answer && !state.closed) await this.#close(state);
    });
  }

  /** Whatever fails here is tried again once the run has parked. */
  #reviewQuietly(): Promise<void> {
    return this.review([]).catch((error) => this.#job.log.warn({ err: error }, "Could not review the asks"));
  }

  async #post(state: AskState): Promise<void> {
    const { github, thread, session, redactor } = this.#job;
    const { ask } = state;
    const withdraw = (text: string): Promise<void> => answer(this.#job, ask.id, { verdict: "withdrawn", text });

    // Cutting or masking would let what runs differ from what was approved.
    if (!fitsInComment(ask)) return withdraw("It is too long to show whole in a comment. Do it in smaller parts.");
    const exact = [ask.shown.text, ...ask.items.map(({ subject }) => subject)].join("\n");
    if (redactor.text(exact) !== exact) return withdraw("It holds what looks like a secret, so it cannot be shown.");

    const requesters = await requestersOf(this.#job);
    try {
      const comment = await github.ensureAskComment(thread, {
        key: `ask-${ask.id}`,
        body: (inReviewThread) => this.#render(state, inReviewThread, requesters),
        near: ask.shown.form === "diff" ? ask.shown.files[0] : undefined,
        asConversation: ask.shown.form === "prose",
      });
      await session.record({ type: "ask.posted", ask: ask.id, comment });
    } catch (error) {
      if (!isRefusal(error)) throw error;
      await withdraw(`GitHub refused the comment: ${(error as Error).message}`);
    }
  }

  async #close(state: AskState): Promise<void> {
    const { ask, comment } = state;
    if (!comment) return;
    const body = this.#render(state, comment.kind === "review-comment");
    await this.#job.github.editComment(comment, { key: `ask-${ask.id}`, body }).catch(unlessRefused);
    await this.#job.session.record({ type: "ask.closed", ask: ask.id });
  }

  #render(state: AskState, inReviewThread: boolean, requesters?: readonly string[]): string {
    const { config } = this.#job;
    const { ask, answer } = publicRun(this.#job).asks.get(state.ask.id) as AskState;
    // A call is shown exactly, to every reader. The words around it are not, and nor is a check's output.
    const shown = state.ask.shown.form === "output" ? ask.shown : state.ask.shown;
    return renderAsk(
      { ...state, ask: { ...state.ask, shown, reason: ask.reason }, answer },
      {
        expiresAt: expiryOf(this.#job, state),
        approvers: config.approvers,
        inReviewThread,
        requesters,
      },
    );
  }
}

export function expiryOf({ config }: Pick<Job, "config">, { openedAt }: AskState): Date {
  return new Date(openedAt.getTime() + config.asks.expireAfterMs);
}
