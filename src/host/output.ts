import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { StringDecoder } from "node:string_decoder";
import type { HostContext } from "./handlers.ts";

const MAX_SAVED_BYTES = 64 * 2 ** 20;
const PROGRESS_CHARACTERS = 30_000;
const PROGRESS_INTERVAL_MS = 50;

interface Limits {
  readonly maxLines: number;
  readonly maxBytes: number;
}

/** A command's output, however long: its end in memory, the whole in a file, and a trickle to the worker. */
export class Output {
  readonly #limits: Limits;
  readonly #emit: HostContext["emit"];
  readonly #path: string;
  readonly #decoder = new StringDecoder();
  readonly #ticker = setInterval(() => this.#report(), PROGRESS_INTERVAL_MS);
  #progress = "";
  #recent: Buffer[] = [];
  #recentBytes = 0;
  #savedBytes = 0;
  #saveFailed = false;

  constructor(limits: Limits, { scratch, emit }: HostContext) {
    this.#limits = limits;
    this.#emit = emit;
    this.#path = join(scratch, `output-${randomUUID()}.txt`);
  }

  add(chunk: Buffer): void {
    this.#progress += this.#decoder.write(chunk);
    this.#recent.push(chunk);
    this.#recentBytes += chunk.length;
    const { maxBytes } = this.#limits;
    if (this.#recentBytes <= 2 * maxBytes + 2 ** 16) return;
    const all = Buffer.concat(this.#recent);
    this.#save(all.subarray(0, all.length - maxBytes));
    this.#recent = [all.subarray(all.length - maxBytes)];
    this.#recentBytes = maxBytes;
  }

  finish(): { output: string; savedTo?: string } {
    clearInterval(this.#ticker);
    this.#report();
    const all = Buffer.concat(this.#recent);
    // Measured once decoded, since a byte that is not UTF-8 becomes three.
    const text = Buffer.from(all.toString("utf8", this.#savedBytes > 0 ? startOfCharacter(all) : 0));
    const shown = lastLines(text, this.#limits);
    if (shown.length === text.length && this.#savedBytes === 0) return { output: text.toString() };
    this.#save(all);
    const output = shown.subarray(startOfCharacter(shown)).toString();
    return this.#saveFailed ? { output } : { output, savedTo: this.#path };
  }

  #report(): void {
    if (this.#progress) this.#emit(this.#progress.slice(-PROGRESS_CHARACTERS));
    this.#progress = "";
  }

  #save(bytes: Buffer): void {
    const room = MAX_SAVED_BYTES - this.#savedBytes;
    this.#savedBytes += bytes.length;
    if (room < 0 || this.#saveFailed) return;
    try {
      appendFileSync(this.#path, bytes.subarray(0, room));
      if (bytes.length > room) appendFileSync(this.#path, `\n[Only ${MAX_SAVED_BYTES / 2 ** 20} MiB were saved.]\n`);
    } catch {
      // The command may have filled the disk, and the end of its output is then worth all the more.
      this.#saveFailed = true;
    }
  }
}

function lastLines(all: Buffer, { maxLines, maxBytes }: Limits): Buffer {
  const end = all.subarray(Math.max(0, all.length - maxBytes));
  let newline = end.length - 1;
  for (let lines = 0; lines < maxLines && newline >= 0; lines++) {
    newline = end.subarray(0, newline).lastIndexOf("\n");
  }
  return end.subarray(newline + 1);
}

/** Skips what a cut left of a UTF-8 character. */
function startOfCharacter(bytes: Buffer): number {
  return Math.max(
    0,
    bytes.subarray(0, 4).findIndex((byte) => byte >> 6 !== 0b10),
  );
}
