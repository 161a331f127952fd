import type { EventOf, StepPatch } from "../../session/events.ts";
import type { CallPart } from "../../session/messages.ts";
import { type Block, type Call, renderBlocks, type Section } from "./calls.ts";
import { renderPatch } from "./patches.ts";

/** One agent's part of the transcript. */
export class Strand {
  readonly name: string;
  readonly blocks: Block[];
  steps = 0;
  /** The latest call with each id, and the latest that began to write. Ids repeat between steps. */
  readonly #calls = new Map<string, Call>();
  readonly writers = new Map<string, Call>();

  constructor(name: string, blocks: Block[]) {
    this.name = name;
    this.blocks = blocks;
  }

  add(part: CallPart, batch?: Call): void {
    const call: Call = { part, batch, denials: [], inner: [], below: [] };
    this.#calls.set(part.id, call);
    (batch?.inner ?? this.blocks).push(call);
  }

  /** A call that an earlier run made gets its block when it is first mentioned. */
  call(id: string): Call {
    const known = this.#calls.get(id);
    if (known) return known;
    const call: Call = { denials: [], inner: [], below: [] };
    this.#calls.set(id, call);
    this.blocks.push(call);
    return call;
  }
}

/** Sorts the entries of agents that worked side by side into a tree. Later entries fill in earlier blocks. */
export class Outline {
  readonly primary = new Strand("the primary agent", []);
  readonly #children = new Map<string, Strand>();

  strand(child: string | undefined): Strand {
    if (child === undefined) return this.primary;
    return this.#children.get(child) ?? this.#open(child, "from an earlier run", this.primary.blocks);
  }

  /** Each task has a section of its own, also when it resumes an earlier subagent. */
  giveTask({ child, occasion, to, agent, description }: EventOf<"task.given"> & { child?: string }): void {
    if (occasion === "") {
      this.#open(to, `${agent}: ${description}`, this.strand(child).blocks);
      return;
    }
    const call = this.strand(child).call(occasion.split("/").slice(2).join("/"));
    if (call.delegates) return;
    call.delegates = true;
    this.#open(to, `${agent}: ${description}`, call.below);
  }

  /** A patch goes below the last call that made it. One that several agents may have made goes under none of them. */
  addPatch(patch: StepPatch): void {
    const made = patch.calls.flatMap(({ child, call: id }) => {
      const strand = this.strand(child);
      const call = strand.writers.get(id);
      return call && !call.delegates && call.inner.length === 0 ? [{ strand, call }] : [];
    });
    const strands = [...new Set(made.map(({ strand }) => strand))];
    const last = made.at(-1)?.call;
    if (!last) this.primary.blocks.push(renderPatch(patch, "in the background"));
    else if (strands.length === 1) (last.batch ?? last).below.push(renderPatch(patch));
    else this.primary.blocks.push(renderPatch(patch, `side by side (${strands.map(({ name }) => name).join("; ")})`));
  }

  render(): string {
    return renderBlocks(this.primary.blocks);
  }

  #open(child: string, name: string, within: Block[]): Strand {
    const section: Section = { subagent: name, blocks: [] };
    const strand = new Strand(name, section.blocks);
    within.push(section);
    this.#children.set(child, strand);
    return strand;
  }
}
