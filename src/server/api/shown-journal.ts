import type { ChildDelta } from "../../../queue/broadcast.ts";
import type { Entry } from "../../session/events.ts";
import { readMasked } from "../../store/shown.ts";
import { Disclosure, type Reader } from "../../transcript/disclosure.ts";
import type { ApiParts } from "./parts.ts";

const PAGE = 500;

/** A stored journal, as one reader may see it at the time of each reading. */
export class ShownJournal {
  readonly #parts: ApiParts;
  readonly #session: string;
  readonly #reader: Reader;
  readonly #disclosure = new Disclosure();

  constructor(parts: ApiParts, session: string, reader: Reader) {
    this.#parts = parts;
    this.#session = session;
    this.#reader = reader;
  }

  /** Up to `limit` entries after a position. It stops short of one that cannot be judged yet. */
  async read(after: number, limit: number): Promise<Entry[]> {
    const newest = await this.#catchUp();
    const count = Math.min(limit, this.#disclosure.position - after);
    if (count <= 0) return [];
    const offset = after + 1 - (newest[0]?.position ?? Number.POSITIVE_INFINITY);
    const page = offset >= 0 ? newest.slice(offset, offset + count) : await this.#fetch(after, count);
    const undecided = page.findIndex((entry) => this.#disclosure.isUndecided(entry, this.#reader));
    return page
      .slice(0, undecided < 0 ? undefined : undecided)
      .map((entry) => this.#disclosure.show(entry, this.#reader));
  }

  /** Those that the reader may have, of the deltas that followed the entry at `position`. */
  async streamable(position: number, deltas: readonly ChildDelta[]): Promise<ChildDelta[]> {
    if (deltas.length > 0 && this.#disclosure.position < position) await this.#catchUp();
    return deltas.filter((delta) => this.#disclosure.streams(delta, this.#reader));
  }

  /** Learns the journal to its end, and gives the last page of that. */
  async #catchUp(): Promise<Entry[]> {
    for (;;) {
      const page = await this.#fetch(this.#disclosure.position, PAGE);
      for (const entry of page) this.#disclosure.learn(entry);
      if (page.length < PAGE) return page;
    }
  }

  async #fetch(after: number, limit: number): Promise<Entry[]> {
    const { database, redactor } = this.#parts;
    return redactor.entries(await readMasked(database.db, this.#session, after, limit));
  }
}
