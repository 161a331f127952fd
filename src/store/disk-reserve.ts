import { randomBytes } from "node:crypto";
import { closeSync, fstatSync, ftruncateSync, openSync, statfsSync, writeSync } from "node:fs";

const MIB = 2 ** 20;
export const RESERVE_BYTES = 64 * MIB;
/** Small, since whatever filled the disk may take what is freed. */
const RELEASE_BYTES = MIB;
/** Small enough to hold no query up. */
const REFILL_BYTES = 4 * MIB;

/** A file that holds room on a disk for its owner, who gives it up bit by bit while others have filled the rest. */
export class DiskReserve {
  readonly #path: string;
  readonly #file: number;
  #bytes: number;

  constructor(path: string) {
    this.#path = path;
    this.#file = openSync(path, "a", 0o600);
    this.#bytes = fstatSync(this.#file).size;
  }

  get bytes(): number {
    return this.#bytes;
  }

  /** Repeats an operation that finds the disk full, for as long as there is room to give it. */
  spendOn<T>(operation: () => T): T {
    for (;;) {
      try {
        return operation();
      } catch (error) {
        if (!isFull(error) || this.#bytes === 0) throw error;
        this.#bytes = Math.max(0, this.#bytes - RELEASE_BYTES);
        ftruncateSync(this.#file, this.#bytes);
      }
    }
  }

  /** Takes some room back, if any is lacking and the disk has it. */
  refill(): void {
    if (this.#bytes >= RESERVE_BYTES) return;
    const { bavail, bsize } = statfsSync(this.#path);
    if (bavail * bsize < 2 * REFILL_BYTES) return;
    try {
      // A file system that compresses would keep no room for zeros.
      this.#bytes += writeSync(this.#file, randomBytes(Math.min(REFILL_BYTES, RESERVE_BYTES - this.#bytes)));
    } catch (error) {
      if (!isFull(error)) throw error;
    }
  }

  close(): void {
    closeSync(this.#file);
  }
}

function isFull(error: unknown): boolean {
  const { code } = error as NodeJS.ErrnoException;
  return code === "ENOSPC" || code === "EDQUOT";
}
