import { z } from "zod";
import description from "./apply-patch.md?raw";
import {
  type Change,
  changesFiles,
  type Load,
  type Named,
  type Plan,
  replaceText,
  reviseText,
} from "./changes/change.ts";

import { offloadForTool } from "./offload.ts";
import { applyHunks } from "./patch/hunks.ts";
import { FILE_HEADER, type Operation, parsePatch } from "./patch/parse.ts";
import { defineTool, ToolError } from "./tool.ts";

const MAX_TOTAL_MIB = 32;

const input = z.object({ patchText: z.string() });
type Input = z.output<typeof input>;

/** A call is parsed once, so that the files which it changes are the ones that the rules judged. */
const parsed = new WeakMap<Input, Operation[]>();

export const applyPatch = defineTool({
  name: "apply_patch",
  description,
  input,
  title: ({ patchText }) =>
    patchText
      .split("\n")
      .flatMap((line) => FILE_HEADER.exec(line.trimStart())?.[2]?.trim() ?? [])
      .join(", ") || "patch",
  ...changesFiles(filesOf, plan),
});

function operationsOf(call: Input): Operation[] {
  const operations = parsed.get(call) ?? parsePatch(call.patchText);
  parsed.set(call, operations);
  return operations;
}

function filesOf(call: Input): Named[] {
  return operationsOf(call).flatMap((step) =>
    step.kind === "update" && step.moveTo ? [step.file, step.moveTo] : [step.file],
  );
}

/** Each operation sees what the earlier ones made of a file. Nothing is written here. */
async function plan(call: Input, load: Load): Promise<Plan> {
  const drafts = new Map<string, Change>();
  let loaded = 0;

  async function open(file: Named): Promise<Draft> {
    const fresh = await load(file);
    loaded += fresh.size ?? 0;
    if (loaded > MAX_TOTAL_MIB * 2 ** 20)
      throw new ToolError(`The files exceed ${MAX_TOTAL_MIB} MiB. Split the patch.`);
    const draft = drafts.get(fresh.path);
    if (draft) return { ...draft, link: fresh.link, exists: draft.after !== undefined };
    const after = fresh.kind === "text" ? fresh : undefined;
    return { original: fresh, after, link: fresh.link, exists: fresh.kind !== "missing" };
  }

  for (const operation of operationsOf(call)) {
    const source = await open(operation.file);
    const destination = operation.kind === "update" && operation.moveTo ? await open(operation.moveTo) : source;
    for (const change of await perform(operation, source, destination)) drafts.set(change.original.path, change);
  }

  const changes = [...drafts.values()].filter(({ original, after }) =>
    original.kind === "text" ? original.text !== after?.text : original.kind === "opaque" || after,
  );
  if (changes.length === 0)
    throw new ToolError("The patch leaves every file as it is. Read them, and check the patch.");
  return { changes, output: changes.map((change) => `${verbFor(change)} ${change.original.path}.`).join("\n") };
}

/** A file as the patch has left it so far. */
interface Draft extends Change {
  readonly exists: boolean;
  readonly link?: boolean;
}

async function perform(operation: Operation, source: Draft, destination: Draft): Promise<Change[]> {
  const { original, after: current } = source;
  if (operation.kind === "add") {
    requireFree(source);
    return [{ original, after: await replaceText(original, operation.text) }];
  }

  const problem = original.kind === "text" ? `The patch has already removed ${original.path}.` : original.problem;
  const moves = destination.original.path !== original.path;
  // Paths are followed to where they lead, so this would remove the link's target.
  if (source.link && (moves || operation.kind === "delete")) {
    throw new ToolError(`${operation.file.filePath} is a symbolic link. Move or delete it with bash.`);
  }
  if (operation.kind === "delete") {
    // A file too large to load could not be put back if the patch failed.
    if (!current && (!source.exists || original.size === undefined)) throw new ToolError(problem);
    return [{ original }];
  }

  if (!current) throw new ToolError(problem);
  const { path, readable } = original;
  const { hunks } = operation;
  // Each hunk searches the whole file, about ten times as fast as an edit does.
  const characters = current.text.length * Math.max(1, hunks.length / 10);
  const text = await offloadForTool({ applyHunks }, characters, { path, readable, text: current.text }, hunks);
  const after = { ...reviseText({ ...current, path }, text), mode: current.mode };
  if (!moves) return [{ original, after }];
  requireFree(destination);
  // Under a new name, the rules would no longer hide it.
  if (!readable) throw new ToolError(`${path} may not be read, so a patch cannot move it. Leave it where it is.`);
  return [{ original }, { original: destination.original, after }];
}

function requireFree({ exists, original: { path } }: Draft): void {
  if (exists) throw new ToolError(`${path} already exists. Update it, or delete it earlier in the patch.`);
}

function verbFor({ original, after }: Change): string {
  if (!after) return "Deleted";
  return original.kind === "missing" ? "Added" : "Modified";
}
