import { isUtf8 } from "node:buffer";
import { addAbortListener } from "node:events";
import { posix } from "node:path";
import { spawnIn } from "../../sandbox/channel.ts";
import { MAX_FILE_BYTES } from "../../sandbox/protocol/constants.ts";
import type { Result } from "../../sandbox/protocol/methods.ts";
import { offload } from "../../session/offload.ts";
import { overwrite, toLf } from "../../tools/changes/codec.ts";
import { callHost } from "../../tools/host.ts";
import type { Aftermath, Edit, ToolContext } from "../../tools/tool.ts";
import type { Surroundings } from "../extension.ts";
import { lastWords, type Patience } from "./limits.ts";
import type { Found, Programs } from "./programs.ts";

const MAX_OUTPUT_BYTES = 2 * MAX_FILE_BYTES;

interface Failure {
  readonly why: string;
  readonly stderr?: string;
  /** It would cost as much again, so the formatter is given up. */
  readonly lasting?: true;
}

export class Formatters {
  readonly #programs: Programs;
  readonly #patience: Patience;
  readonly #warn: Surroundings["warn"];
  readonly #givenUp = new Set<string>();

  constructor(programs: Programs, patience: Patience, warn: Surroundings["warn"]) {
    this.#programs = programs;
    this.#patience = patience;
    this.#warn = warn;
  }

  async format({ paths, created }: Omit<Edit, "approved">, context: ToolContext): Promise<Aftermath> {
    const notes: string[] = [];
    const seen = new Map<string, string>();
    for (const path of paths) {
      for (const formatter of await this.#programs.for(path, context)) {
        const version = await this.#apply(formatter, path, created.includes(path), context);
        if (!version) continue;
        seen.set(path, version);
        notes.push(`[${formatter.name} reformatted ${path}. Read it before you edit those lines again.]`);
      }
    }
    return { notes, seen: Object.fromEntries(seen) };
  }

  /**
   * Gives the file's new version, if it has one. What a failing formatter did to the file is undone. Unless the file
   * `isNew`, so is what any does to its byte order mark, its line endings and its mode.
   */
  async #apply(formatter: Found, path: string, isNew: boolean, context: ToolContext): Promise<string | undefined> {
    if (this.#givenUp.has(formatter.name)) return undefined;
    const target = { path, judged: path };
    const load = (): Promise<Result<"file.load">> =>
      callHost(context, "file.load", { ...target, maxBytes: MAX_FILE_BYTES });
    const before = await load();
    if (before.kind !== "file") return undefined;
    const bytes = Buffer.from(before.base64, "base64");
    // Formatters read UTF-8, and would damage anything else.
    if (before.encoding || !isUtf8(bytes)) return undefined;

    let failure = await run(formatter, path, this.#patience.format, context);
    const after = await load();
    const changed = after.version !== before.version;
    if (after.kind !== "file" || (!after.base64 && bytes.toString().trim())) {
      failure ??= { why: "it did not leave the file's content in place" };
    }
    if (!failure && after.kind === "file") {
      const formatted = Buffer.from(after.base64, "base64");
      const plain = toLf(formatted.toString().replace(/^\uFEFF/, ""));
      const restyled = (): Promise<string> =>
        offload({ overwrite }, bytes.length + plain.length, bytes.toString(), plain);
      const kept = isNew || !isUtf8(formatted) ? formatted : Buffer.from(await restyled());
      if (kept.equals(formatted) && after.mode === before.mode) return changed ? after.version : undefined;
      const files = [{ ...target, replaces: after.version, base64: kept.toString("base64"), mode: before.mode }];
      const [version] = (await callHost(context, "file.store", { files })).versions;
      return version === before.version ? undefined : version;
    }
    if (!failure) return undefined;

    if (changed) {
      const files = [{ ...target, replaces: after.version, base64: before.base64, mode: before.mode }];
      await callHost(context, "file.store", { files });
    }
    if (failure.lasting) this.#givenUp.add(formatter.name);
    // A formatter quotes the lines that it cannot parse.
    const words = context.allows({ permission: "read", subject: path }) ? lastWords(failure.stderr ?? "") : "";
    const sequel = failure.lasting ? " It is not run again." : "";
    await this.#warn(`The formatter ${formatter.name} left ${path} as it was: ${failure.why}${words}.${sequel}`);
    return undefined;
  }
}

async function run(formatter: Found, path: string, ms: number, context: ToolContext): Promise<Failure | undefined> {
  const { command, root, env } = formatter;
  // An absolute path cannot be taken for an option.
  const file = posix.join(context.sandbox.root, path);
  const words = command.some((word) => word.includes("$FILE")) ? command : [...command, "$FILE"];
  const channel = spawnIn(context.sandbox, {
    command: words.map((word) => word.split("$FILE").join(file)),
    cwd: root,
    env,
  });
  let cut: (failure: Failure) => void;
  const cutShort = new Promise<Failure>((resolve) => {
    cut = resolve;
  });
  const timer = setTimeout(() => cut({ why: `it did not finish within ${ms / 1000} s`, lasting: true }), ms);
  const listener = addAbortListener(context.signal, () => cut({ why: "it was stopped" }));
  let bytes = 0;
  channel.stdin.end();
  channel.stdout.on("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > MAX_OUTPUT_BYTES) cut({ why: "it wrote too much", lasting: true });
  });
  const ended = channel.ended.then(({ exitCode, stderr }) =>
    exitCode === 0 ? undefined : { why: exitCode === null ? "it crashed" : `it ended with code ${exitCode}`, stderr },
  );
  try {
    return await Promise.race([cutShort, ended]);
  } finally {
    clearTimeout(timer);
    listener[Symbol.dispose]();
    await channel.kill();
  }
}
