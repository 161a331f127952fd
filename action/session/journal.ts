import type { Entry, EventOf } from "../../src/session/events.ts";
import type { Journal } from "../../src/session/journal.ts";
import { checkBlobName, checkContinues, missingBlob } from "../../src/session/journal-checks.ts";
import { SessionView } from "../../src/session/view.ts";
import { viewOf } from "../../src/transcript/disclosure.ts";
import type { Hold } from "./hold.ts";
import { MAX_STORED_BYTES, MAX_STORED_MB, type Manifest, type Piece, type Vault } from "./vault.ts";

/** Something outside is about to depend on these, or a person's answer has been used up. */
const AT_ONCE: ReadonlySet<Entry["type"]> = new Set([
  "run.started",
  "comment.deleted",
  "ask.opened",
  "ask.answered",
  "run.ended",
  "commit.written",
  "reversal.written",
]);

/** These note keyed writes, which a job that takes over can repeat. Most often the release follows, and saves them. */
const SOON: ReadonlySet<Entry["type"]> = new Set(["ask.posted", "pull.opened", "run.parked", "run.closed"]);

/** A journal in memory, which is saved with its session's other state. */
export class HeldJournal extends SessionView implements Journal {
  readonly entries: Entry[];
  readonly #vault: Vault;
  readonly #hold: Hold;
  readonly #session: string;
  readonly #blobs: Map<string, Piece>;
  /** The blobs whose checkpoint has yet to be appended. */
  readonly #unnamed = new Set<string>();
  #sealed: { readonly piece: Piece | undefined; readonly length: number };

  constructor(vault: Vault, hold: Hold, manifest: Manifest, entries: readonly Entry[]) {
    super(entries);
    this.entries = [...entries];
    this.#vault = vault;
    this.#hold = hold;
    this.#session = manifest.session;
    this.#blobs = new Map(manifest.blobs);
    this.#sealed = { piece: manifest.journal, length: entries.length };
  }

  async read(): Promise<Entry[]> {
    return [...this.entries];
  }

  async append(entries: readonly Entry[]): Promise<void> {
    this.#hold.check();
    checkContinues(entries, this.entries.length);
    for (const entry of entries) {
      this.apply(entry);
      this.entries.push(entry);
      if (entry.type === "checkpoint") for (const name of blobsOf(entry)) this.#unnamed.delete(name);
      if (entry.type === "tree.verified" && entry.details) this.#unnamed.delete(entry.details);
    }
    if (entries.some((entry) => AT_ONCE.has(entry.type) || this.#usesApproval(entry))) await this.#hold.save();
    else if (entries.some(({ type }) => SOON.has(type))) this.#hold.saveSoon();
  }

  async putBlob(name: string, bytes: Uint8Array): Promise<void> {
    this.#hold.check();
    checkBlobName(name);
    this.#unnamed.add(name);
    if (this.#blobs.has(name)) return;
    const piece = await this.#vault.putBlob(this.#session, name, bytes);
    if (this.#usable().reduce((sum, [, { bytes }]) => sum + bytes, piece.bytes) > MAX_STORED_BYTES) {
      throw new Error(
        `The run's changes take more than ${MAX_STORED_MB} MB to store. Add what it generates to .gitignore, or ask for less at once.`,
      );
    }
    this.#blobs.set(name, piece);
  }

  async getBlob(name: string): Promise<Uint8Array> {
    checkBlobName(name);
    const piece = this.#blobs.get(name);
    if (!piece) throw missingBlob(name, "The stored session");
    return this.#vault.readBlob(this.#session, name, piece);
  }

  /** The journal as it is at the call, and the blobs that go with it. Calls must not overlap. */
  async seal(): Promise<Pick<Manifest, "journal" | "blobs">> {
    const blobs = this.#usable();
    const { length } = this.entries;
    const fresh = this.entries.slice(this.#sealed.length);
    // The state lies in the repository, so it is written anew without a comment that was deleted.
    const anew = fresh.some(({ type }) => type === "comment.deleted");
    const [added, before] = anew ? [viewOf(this.entries, "operator"), undefined] : [fresh, this.#sealed.piece];
    if (added.length > 0) this.#sealed = { piece: await this.#vault.putEntries(this.#session, added, before), length };
    return { journal: this.#sealed.piece, blobs };
  }

  /** Checkpoints are restored to resume the newest run, or to go on from work that a run left undelivered. */
  #usable(): [string, Piece][] {
    const runs = [this.run, this.kept, this.retryable];
    const checkpoints = runs.flatMap((run) => (run && (!run.closed || run.undelivered) ? run.checkpoints : []));
    const named = new Set(checkpoints.flatMap(blobsOf));
    for (const { details } of this.run?.closed ? [] : (this.run?.all("tree.verified") ?? []))
      if (details) named.add(details);
    return [...this.#blobs].filter(([name]) => named.has(name) || this.#unnamed.has(name));
  }

  /** An approval is for one call, so no job may find that call unstarted once it has begun. */
  #usesApproval(entry: Entry): boolean {
    if (entry.type !== "call.started") return false;
    return [...(this.run?.asks.values() ?? [])].some(({ ask }) => ask.occasion.endsWith(`/${entry.call}`));
  }
}

function blobsOf({ pack, statePack }: EventOf<"checkpoint">): string[] {
  return [pack, statePack].flatMap((name) => name ?? []);
}
