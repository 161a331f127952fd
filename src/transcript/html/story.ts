import type { Entry, EventOf, StepPatch } from "../../session/events.ts";
import type { Delta } from "../../session/messages.ts";
import { Run } from "../../session/run.ts";
import { drawAsk } from "./asks.ts";
import { Block } from "./blocks.ts";
import { drawPatch } from "./diffs.ts";
import { drawEvent } from "./events.ts";
import { count, h } from "./markup.ts";
import { drawVerification } from "./proof.ts";
import { drawOutcome, drawRunHead } from "./runs.ts";
import { Strand } from "./strand.ts";

/** A session as a tree of blocks, kept up to date entry by entry. The live page and the file both show one. */
export class Story {
  readonly root = new Block("session", () => undefined);
  readonly runs: Run[] = [];
  #primary = new Strand(this.root);
  #children = new Map<string, Strand>();
  /** The `task` calls that have their subagent's section. */
  #occasions = new Set<string>();
  #asks = new Map<string, Block>();
  /** The blocks that tell of proof, whose meaning later entries can change. */
  #proofs: Block[] = [];

  apply(entry: Entry): void {
    if (entry.type === "run.started") this.#begin(new Run(entry, this.runs.at(-1)));
    const run = this.runs.at(-1);
    if (!run?.closed) run?.apply(entry);
    this.#primary.block.touch();
    const strand = this.#strand("child" in entry ? entry.child : undefined);
    this.#converse(entry, strand);
    if (run) this.#conduct(entry, run);
    const content = drawEvent(entry, run?.requests[0]);
    if (content) strand.block.add("event", () => content);
    if (entry.type === "message") for (const { call } of entry.inserts ?? []) strand.addCall(call.id, call);
  }

  hear(delta: Delta & { readonly child?: string }): void {
    this.#strand(delta.child).hear(delta);
  }

  /** Deltas are not replayed, so after a lost connection what had streamed would go on with a gap in it. */
  interrupt(stopped = false): void {
    for (const strand of [this.#primary, ...this.#children.values()]) strand.interrupt(stopped);
  }

  #begin(run: Run): void {
    this.interrupt(true);
    this.runs.push(run);
    this.#primary = new Strand(this.root.add("run", () => drawRunHead(run)));
    [this.#children, this.#occasions, this.#asks, this.#proofs] = [new Map(), new Set(), new Map(), []];
  }

  #converse(entry: Entry, strand: Strand): void {
    switch (entry.type) {
      case "step":
        strand.dropDraft();
        strand.addStep(entry);
        return;
      case "step.failed":
        strand.dropDraft();
        return;
      case "batch.opened":
        for (const part of entry.calls) strand.addCall(part.id, part, strand.change(entry.call).block);
        return;
      case "task.given":
        this.#giveTask(entry, strand);
        return;
      case "call.changed":
        strand.change(entry.call).state.changed = entry.input;
        return;
      case "call.started":
        Object.assign(strand.change(entry.call).state, { running: true, title: entry.title });
        if (entry.writes) strand.writers.set(entry.call, strand.change(entry.call));
        return;
      case "call.denied":
        strand.change(entry.call).state.denials.push(entry);
        return;
      case "call.finished":
        Object.assign(strand.change(entry.call).state, { result: entry, running: false, streamed: undefined });
        return;
      case "checkpoint":
        if (entry.patch) this.#addPatch(entry.patch);
    }
  }

  #conduct(entry: Entry, run: Run): void {
    const { block, said } = this.#primary;
    switch (entry.type) {
      case "ask.opened": {
        const state = run.asks.get(entry.ask.id);
        if (state)
          this.#asks.set(
            entry.ask.id,
            block.add("event", () => drawAsk(state)),
          );
        return;
      }
      case "ask.posted":
      case "ask.answered":
        this.#asks.get(entry.ask)?.touch();
        return;
      case "run.prepared":
      case "run.parked":
      case "run.setback":
      case "run.ended":
        this.interrupt(true);
        return;
      case "tree.verified":
        this.#proofs.push(block.add("event", () => drawVerification(run, entry)));
        return;
      case "run.closed":
        block.add("event", () => drawOutcome(run, said));
        return;
      case "tree.compared":
      case "tree.contrasted":
      case "commit.pushed":
        for (const proof of this.#proofs) proof.touch();
    }
  }

  #strand(child: string | undefined): Strand {
    if (child === undefined) return this.#primary;
    return this.#children.get(child) ?? this.#open(child, "from an earlier run", "", this.#primary.block);
  }

  /** Each task has a section of its own, also when it resumes an earlier subagent. */
  #giveTask({ occasion, to, agent, description }: EventOf<"task.given">, giver: Strand): void {
    if (this.#occasions.has(`${to} ${occasion}`)) return;
    this.#occasions.add(`${to} ${occasion}`);
    const within = occasion ? giver.change(occasion.split("/").slice(2).join("/")).block : giver.block;
    this.#open(to, agent, description, within);
  }

  #open(child: string, agent: string, description: string, within: Block): Strand {
    const strand: Strand = new Strand(
      within.add(
        "subagent",
        () =>
          h`<b>Subagent</b> <span>${agent}${within.kind !== "call" && description && `: ${description}`}</span> <small>${count(strand.steps, "step")}</small>`,
      ),
    );
    this.#children.set(child, strand);
    return strand;
  }

  /** A patch goes below the last call that can have made it, unless several agents can have. */
  #addPatch(patch: StepPatch): void {
    const made = patch.calls.flatMap(({ child, call: id }) => {
      const call = this.#strand(child).writers.get(id);
      return call && !["task", "batch"].includes(call.state.part?.tool ?? "") ? [{ child, call }] : [];
    });
    const last = made.at(-1);
    if (last && made.every(({ child }) => child === last.child)) last.call.block.add("event", () => drawPatch(patch));
    else
      this.#primary.block.add("event", () => drawPatch(patch, last ? "by agents side by side" : "in the background"));
  }
}
