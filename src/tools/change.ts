import type { Target } from "../sandbox/protocol/files.ts";
import { decode } from "./codec.ts";
import { briefDiff, wholeDiff } from "./diffs.ts";
import { callHost, fileNeeds, targetOf } from "./host.ts";
import { type Tool, type ToolContext, ToolError } from "./tool.ts";

const MAX_FILE_MIB = 8;
const MAX_FILE_BYTES = MAX_FILE_MIB * 1024 * 1024;

/** A file as it was before a change. */
export type Original = { readonly path: string; readonly version?: string } & (
  | { readonly kind: "text"; readonly text: string }
  | { readonly kind: "missing" | "opaque"; readonly problem: string }
);

/** What a call makes of a file, and what the model is then told. */
export interface Revision {
  readonly text: string;
  readonly output: string;
}

interface Change extends Revision {
  readonly original: Original;
}

/**
 * The working parts of a tool that changes one file. `revise` throws a `ToolError` for a call that cannot be done.
 * A call that was previewed writes what was shown, or fails if the file has changed since.
 */
export function changesFile<Input extends { filePath: string }>(
  revise: (input: Input, original: Original) => Revision,
): Omit<Tool<Input>, "name" | "description" | "input"> {
  const previewed = new WeakMap<Input, Change>();

  async function plan(input: Input, context: ToolContext): Promise<Change> {
    const original = await loadOriginal(targetOf(input, input.filePath), context);
    const change = { original, ...revise(input, original) };
    requireWhole(change);
    return change;
  }

  return {
    permission: "edit",
    writes: true,
    title: ({ filePath }) => filePath,
    needs: (input, context) => fileNeeds("edit", input, context),

    async preview(input, context) {
      const change = await plan(input, context);
      previewed.set(input, change);
      return wholeDiff(change.original, change.text);
    },

    async run(input, context) {
      const { original, text, output } = previewed.get(input) ?? (await plan(input, context));
      const { path: judged, version: replaces } = original;
      await callHost(context, "file.store", { path: input.filePath, judged, text, replaces });
      return { output, metadata: { diff: briefDiff(original, text), written: [judged] } };
    },
  };
}

async function loadOriginal(target: Target, context: ToolContext): Promise<Original> {
  const file = await callHost(context, "file.load", { ...target, maxBytes: MAX_FILE_BYTES });
  const { path } = file;
  if (file.kind === "too-large") {
    return { kind: "opaque", path, problem: `${path} is larger than ${MAX_FILE_MIB} MiB. Change it with bash.` };
  }
  const { version } = file;
  if (file.kind === "missing") return { kind: "missing", path, version, problem: file.advice };
  const text = decode(Buffer.from(file.base64, "base64"));
  if (text !== undefined) return { kind: "text", path, version, text };
  const problem = `${path} is not UTF-8 text, so this would damage it. Change it with bash, keeping its encoding.`;
  return { kind: "opaque", path, version, problem };
}

export function requireStorable(path: string, bytes: number): void {
  if (bytes > MAX_FILE_BYTES) throw new ToolError(`${path} would exceed ${MAX_FILE_MIB} MiB. Produce it with bash.`);
}

function requireWhole({ original: { path }, text }: Change): void {
  requireStorable(path, Buffer.byteLength(text));
  if (/\p{Surrogate}/u.test(text)) {
    throw new ToolError(`This would leave half of a surrogate pair in ${path}. Write whole characters.`);
  }
}
