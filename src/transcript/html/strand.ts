import type { EventOf } from "../../session/events.ts";
import type { CallPart, Delta } from "../../session/messages.ts";
import type { Block } from "./blocks.ts";
import { type CallState, drawCall } from "./calls.ts";
import { drawPart, drawStep } from "./events.ts";
import { h, note } from "./markup.ts";

const STREAMED_CHARACTERS = 4000;

export interface Call {
  readonly state: CallState;
  readonly block: Block;
}

interface Draft {
  readonly block: Block;
  text: string;
  reasoning: string;
  /** By call. */
  readonly tools: Map<string, string>;
}

/** One agent's part of a run: its steps, their calls, and the reply that is still arriving. */
export class Strand {
  readonly block: Block;
  steps = 0;
  /** The text of its last step. */
  said = "";
  /** The latest call with each id, and the latest that began to write. Ids repeat between steps. */
  readonly #calls = new Map<string, Call>();
  readonly writers = new Map<string, Call>();
  #draft: Draft | undefined;

  constructor(block: Block) {
    this.block = block;
  }

  addStep(step: EventOf<"step">): void {
    const number = ++this.steps;
    const block = this.block.add("step", () => drawStep(step, number));
    for (const part of step.parts) if (part.type === "call") this.addCall(part.id, part, block);
    this.said = step.parts.map((part) => (part.type === "text" ? part.text : "")).join("");
    this.block.touch();
  }

  addCall(id: string, part?: CallPart, within = this.block): Call {
    const state: CallState = { part, denials: [] };
    const call = { state, block: within.add("call", () => drawCall(state)) };
    this.#calls.set(id, call);
    return call;
  }

  /** Marks the call to be drawn again. One that an earlier run made gets its block when it is first mentioned. */
  change(id: string): Call {
    const call = this.#calls.get(id) ?? this.addCall(id);
    call.block.touch();
    return call;
  }

  hear(delta: Delta): void {
    if (delta.type === "call.output") {
      const { state } = this.change(delta.call);
      if (!state.result) state.streamed = ((state.streamed ?? "") + delta.text).slice(-STREAMED_CHARACTERS);
      return;
    }
    const draft: Draft = this.#draft ?? {
      text: "",
      reasoning: "",
      tools: new Map<string, string>(),
      block: this.block.add("draft", () => [
        h`<h3>Step ${this.steps + 1} <small>writing</small></h3>`,
        drawPart({ type: "reasoning", text: draft.reasoning }),
        drawPart({ type: "text", text: draft.text }),
        [...draft.tools.values()].map((tool) => note(h`Calling <b>${tool}</b> …`)),
      ]),
    };
    this.#draft = draft;
    if (delta.type === "call.pending") draft.tools.set(delta.call, delta.tool);
    else draft[delta.type] += delta.text;
    draft.block.touch();
  }

  dropDraft(): void {
    this.#draft?.block.remove();
    this.#draft = undefined;
  }

  /** Forgets all that streamed. With `stopped`, no call is running any more. */
  interrupt(stopped: boolean): void {
    this.dropDraft();
    for (const { state, block } of this.#calls.values()) {
      if (!state.running) continue;
      Object.assign(state, { streamed: undefined, running: !stopped });
      block.touch();
    }
  }
}
