import { spawn } from "node:child_process";
import type { Readable, Writable } from "node:stream";
import { SETUP_PIECE_BYTES } from "../sandbox/protocol/constants.ts";
import type { SetupParams } from "../sandbox/protocol/setup.ts";
import { type Baseline, inputsOf, outputsOf, takeBaseline } from "./footprint.ts";
import type { Handlers } from "./handlers.ts";
import { watchServices } from "./ports.ts";
import { checkOut } from "./submodules.ts";

interface Tar {
  readonly input: Writable;
  readonly output: Readable;
  /** Rejects with tar's own words. */
  readonly ended: Promise<void>;
}

let baseline: Baseline | undefined;
let usedService = (): boolean => false;
let packing: Tar | undefined;
let unpacking: Tar | undefined;

export const setupHandlers: Handlers<keyof SetupParams> = {
  async "setup.checkOut"({ commit }, { root }) {
    await checkOut(root, commit);
    return {};
  },

  async "setup.watch"(_, { root, scratch }) {
    baseline = await takeBaseline(root, scratch);
    usedService = watchServices();
    return {};
  },

  async "setup.pack"({ maxBytes, commands }) {
    if (!baseline) throw new Error("it was not watched");
    // A migration, say, would be missing from the next sandbox's fresh database.
    if (usedService()) throw new Error("it used a service");
    const inputs = await inputsOf(baseline, commands);
    const { paths, size } = outputsOf(baseline);
    if (size > maxBytes) throw new Error(`it wrote more than ${maxBytes / 2 ** 20} MiB`);
    packing = startTar(["--create", "--format=posix", "--no-recursion", "--null", "--files-from=-"]);
    packing.input.end(paths.map((path) => `.${path}\0`).join(""), "latin1");
    return inputs;
  },

  async "setup.read"() {
    if (!packing) throw new Error("nothing was packed");
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of packing.output.iterator({ destroyOnReturn: false })) {
      chunks.push(chunk);
      size += chunk.length;
      if (size >= SETUP_PIECE_BYTES) break;
    }
    if (size === 0) await packing.ended;
    return { piece: Buffer.concat(chunks).toString("base64") };
  },

  async "setup.write"({ piece }) {
    unpacking ??= startTar(["--extract", "--preserve-permissions", "--delay-directory-restore"]);
    const { input, ended } = unpacking;
    if (piece) await Promise.race([ended, new Promise((done) => input.write(piece, "base64", done))]);
    else await Promise.all([ended, input.end()]);
    return {};
  },
};

function startTar(args: readonly string[]): Tar {
  const child = spawn("tar", [...args, "--file=-"], { cwd: "/" });
  let errors = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    errors = (errors + text).slice(-500);
  });
  // When tar stops reading early, its exit code says why.
  child.stdin.on("error", () => {});
  // Node discards what an ended child wrote, unless somebody is listening.
  child.stdout.on("readable", () => {});
  const ended = new Promise<void>((done, fail) => {
    child.on("error", () => fail(new Error("the image has no tar")));
    child.on("close", (code) => (code === 0 ? done() : fail(new Error(`tar failed: ${errors.trim()}`))));
  });
  ended.catch(() => {});
  return { input: child.stdin, output: child.stdout, ended };
}
