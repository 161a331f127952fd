import { posix } from "node:path";
import type { Need } from "../permission/rule.ts";
import type { Target } from "../sandbox/protocol/files.ts";
import type { Method, Params, Result } from "../sandbox/protocol/methods.ts";
import { SandboxError } from "../sandbox/sandbox.ts";
import { outlast } from "../session/outage.ts";
import { type ToolContext, ToolError } from "./tool.ts";

/** Calls the tool host. What it refuses is the model's to deal with; an abort or a lost sandbox is not. */
export async function callHost<M extends Method>(
  context: ToolContext,
  method: M,
  params: Params[M],
): Promise<Result<M>> {
  const { sandbox, signal } = context;
  const call = (): Promise<Result<M>> =>
    sandbox.call(method, params, { signal, onOutput: (text) => context.progress(text) });
  try {
    // A write that finds the disk full is undone, so it can wait for room. A command may have had its effects.
    return await (method === "file.store" ? outlast({ signal }, call) : call());
  } catch (error) {
    if (context.signal.aborted || error instanceof SandboxError || !(error instanceof Error)) throw error;
    throw new ToolError(error.message, { cause: error });
  }
}

type Place = Result<"file.resolve">;

/** Where each call's path led when it was judged. An entry lives no longer than its call's input. */
const judgedPlaces = new WeakMap<object, Place>();

/** Rules judge where a path leads, because a pull request can contain a link to anywhere. */
export async function fileNeeds(
  permission: "read" | "edit",
  input: { filePath: string },
  context: ToolContext,
): Promise<Need[]> {
  const place = await callHost(context, "file.resolve", { path: input.filePath });
  judgedPlaces.set(input, place);
  return [...boundaryNeeds(place, permission === "edit"), fileNeed(permission, place)];
}

/** A search of a folder leaves protected files out, but to `grep` one file is to read it. */
export async function searchNeeds(
  permission: "glob" | "grep",
  input: { pattern: string; path?: string },
  context: ToolContext,
): Promise<Need[]> {
  const search: Need = { permission, subject: input.pattern, always: "*" };
  if (!input.path) return [search];
  const place = await callHost(context, "file.resolve", { path: input.path });
  judgedPlaces.set(input, place);
  const reads = permission === "grep" && !place.folder ? [fileNeed("read", place)] : [];
  return [...boundaryNeeds(place, false), ...reads, search];
}

/** A call's path for the tool host, which refuses it if a link has since been made to lead elsewhere. */
export function targetOf(input: object, path: string): Target {
  return { path, judged: judgedPlaces.get(input)?.path };
}

/** The one file that a call's needs named, if they did. */
export function judgedFile(input: object): string | undefined {
  const place = judgedPlaces.get(input);
  return place?.folder ? undefined : place?.path;
}

/** What it takes to work at `path`, which is the workspace when absent. */
export async function placeNeeds(path: string | undefined, writes: boolean, context: ToolContext): Promise<Need[]> {
  return path ? boundaryNeeds(await callHost(context, "file.resolve", { path }), writes) : [];
}

function fileNeed(permission: string, { path }: Place): Need {
  return { permission, subject: path, always: isLiteral(path) ? path : undefined };
}

function boundaryNeeds({ path, area, folder }: Place, writes: boolean): Need[] {
  // Long output is saved in the scratch folder for the model to read.
  if (area === "workspace" || (area === "scratch" && !writes)) return [];
  const parent = folder ? path : posix.dirname(path);
  const subject = posix.join(parent, "*");
  return [{ permission: "external_directory", subject, always: isLiteral(parent) ? subject : undefined }];
}

/** Patterns have no escapes, so an `always` for a file named `*` would cover every file. */
function isLiteral(path: string): boolean {
  return !/[*?\\]|^(?:~|\$HOME)(?:\/|$)/.test(path);
}
