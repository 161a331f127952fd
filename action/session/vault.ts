import { createHash, randomBytes } from "node:crypto";
import { z } from "zod";
import type { Shelf } from "../../src/git/types.ts";
import type { Entry } from "../../src/session/events.ts";
import { parseEntry } from "../../src/session/journal-checks.ts";
import type { Request } from "../../src/session/request.ts";
import { oneAtATime } from "../../src/session/turns.ts";
import { deriveSeal, type Seal, unusable } from "./seal.ts";

const STATE_VERSION = 1;

/** For the journal, and again for the blobs, as they are stored. GitHub refuses a file of 100 MB. */
export const MAX_STORED_MB = 64;
export const MAX_STORED_BYTES = MAX_STORED_MB * 2 ** 20;

/** The one part that is not encrypted. */
const header = z.object({ version: z.number(), session: z.string().regex(/^[0-9a-f]{32}$/), check: z.string() });

/** A blob, or the journal up to one of its segments. */
export interface Piece {
  readonly parcel: string;
  /** SHA-256 over the sealed bytes, and over the digest of the segment before. */
  readonly digest: string;
  readonly bytes: number;
}

/** What a session's refs point to. It names every other piece, so that none can be swapped or dropped. */
export interface Manifest {
  readonly session: string;
  readonly threads: readonly number[];
  /** Whether a job has the lease. */
  readonly held: boolean;
  readonly journal: Piece | undefined;
  readonly blobs: readonly (readonly [name: string, Piece])[];
  readonly inbox: InboxRecord;
}

export interface InboxRecord {
  /** The keys of the requests that have been admitted. */
  readonly seen: readonly string[];
  /** The keys of those that count only as a job's own trigger: the edited, and those from before the session. */
  readonly passed: readonly string[];
  readonly pending: readonly Request[];
}

export function blankManifest(threads: readonly number[]): Manifest {
  const inbox = { seen: [], passed: [], pending: [] };
  return { session: randomBytes(16).toString("hex"), threads, held: false, journal: undefined, blobs: [], inbox };
}

/** Sessions as encrypted parcels. Whatever it reads is authentic, or else a `StateError`. */
export class Vault {
  readonly shelf: Shelf;
  readonly #derive: (session: string) => Promise<Seal>;
  readonly #seals = new Map<string, Promise<Seal>>();
  readonly #inTurn = oneAtATime();

  constructor(shelf: Shelf, secret: string, repository: number) {
    this.shelf = shelf;
    this.#derive = (session) => deriveSeal(secret, repository, session);
  }

  /** No two results are the same, so that every save moves the ref. */
  async putManifest({ session, ...rest }: Manifest): Promise<string> {
    const seal = await this.#seal(session);
    const head = `${JSON.stringify({ version: STATE_VERSION, session, check: seal.check })}\n`;
    const sealed = await seal.close(head, Buffer.from(JSON.stringify(rest)));
    const pieces = [...(rest.journal ? [rest.journal] : []), ...rest.blobs.map(([, piece]) => piece)];
    return this.#put(Buffer.concat([Buffer.from(head), sealed]), pieces);
  }

  async readManifest(parcel: string, thread: number): Promise<Manifest> {
    const [bytes = Buffer.alloc(0)] = await this.shelf.read([parcel]);
    const head = bytes.subarray(0, bytes.indexOf("\n") + 1);
    const { session, check } = parseHeader(head.toString());
    const seal = await this.#seal(session);
    if (check !== seal.check) {
      throw unusable(
        "was written under another key, or in another repository",
        "Restore the `state-key` (without one, the model's key) that it was written under",
      );
    }
    const plain = await seal.open(head.toString(), bytes.subarray(head.length));
    const manifest: Manifest = { ...JSON.parse(plain.toString()), session };
    if (!manifest.threads.includes(thread)) throw unusable("belongs to another thread");
    return manifest;
  }

  /** Gives the journal with one more segment. */
  putEntries(session: string, entries: readonly Entry[], journal: Piece | undefined): Promise<Piece> {
    const lines = entries.map((entry) => JSON.stringify(entry)).join("\n");
    return this.#putPiece(session, "journal", Buffer.from(lines), journal);
  }

  async readEntries({ session, journal }: Manifest): Promise<Entry[]> {
    if (!journal) return [];
    if (journal.bytes > MAX_STORED_BYTES) throw unusable(`has a journal of more than ${MAX_STORED_MB} MB`);
    const entries: Entry[] = [];
    for (const segment of await this.#readPiece(session, "journal", journal)) {
      for (const line of segment.toString().split("\n")) {
        try {
          entries.push(parseEntry(line, entries.length + 1, "Its journal"));
        } catch {
          throw newer();
        }
      }
    }
    return entries;
  }

  putBlob(session: string, name: string, bytes: Uint8Array): Promise<Piece> {
    return this.#putPiece(session, `blob ${name}`, bytes, undefined);
  }

  async readBlob(session: string, name: string, piece: Piece): Promise<Buffer> {
    return Buffer.concat(await this.#readPiece(session, `blob ${name}`, piece));
  }

  /** Finds a missing blob before any work depends on it. */
  async checkBlobs({ blobs }: Manifest): Promise<void> {
    const stored = await this.shelf.read(blobs.map(([, { parcel }]) => parcel));
    for (const [index, [, piece]] of blobs.entries()) authentic([stored[index]], piece);
  }

  async #putPiece(session: string, role: string, plain: Uint8Array, before: Piece | undefined): Promise<Piece> {
    const sealed = await (await this.#seal(session)).close(role, plain);
    const parcel = await this.#put(sealed, before ? [before] : []);
    return { parcel, digest: digestOf(before?.digest ?? "", sealed), bytes: (before?.bytes ?? 0) + sealed.length };
  }

  async #readPiece(session: string, role: string, piece: Piece): Promise<Buffer[]> {
    const seal = await this.#seal(session);
    const segments = authentic(await this.shelf.read(await this.shelf.chain(piece.parcel)), piece);
    const plain: Buffer[] = [];
    for (const sealed of segments) plain.push(await seal.open(role, sealed));
    return plain;
  }

  #put(bytes: Uint8Array, pieces: readonly Piece[]): Promise<string> {
    const holds = pieces.map(({ parcel }) => parcel);
    return this.#inTurn(() => this.shelf.put(bytes, holds));
  }

  #seal(session: string): Promise<Seal> {
    const seal = this.#seals.get(session) ?? this.#derive(session);
    this.#seals.set(session, seal);
    return seal;
  }
}

function parseHeader(line: string): z.infer<typeof header> {
  let fields: { version?: unknown } | null;
  try {
    fields = JSON.parse(line);
  } catch {
    fields = null;
  }
  if (typeof fields?.version === "number" && fields.version > STATE_VERSION) throw newer();
  const { data } = header.safeParse(fields);
  if (data?.version !== STATE_VERSION) throw unusable("is damaged, or is not Countersign's");
  return data;
}

function newer(): Error {
  return unusable("was written by a newer Countersign", "Upgrade the Action in the workflow");
}

function authentic(stored: readonly (Buffer | undefined)[], { digest }: Piece): Buffer[] {
  const segments = stored.filter((bytes) => bytes !== undefined);
  if (segments.reduce(digestOf, "") !== digest) throw unusable("was altered: a part of it is missing");
  return segments;
}

function digestOf(before: string, sealed: Uint8Array): string {
  return createHash("sha256").update(before).update(sealed).digest("hex");
}
