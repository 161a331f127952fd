import { posix } from "node:path";
import type { Need } from "../permission/rule.ts";
import type { Method, Params, Result } from "../sandbox/protocol/methods.ts";
import { SandboxError } from "../sandbox/sandbox.ts";
import { type ToolContext, ToolError } from "./tool.ts";

/** Calls the tool host. What it refuses is the model's to deal with; an abort or a lost sandbox is not. */
export async function callHost<M extends Method>(
  context: ToolContext,
  method: M,
  params: Params[M],
): Promise<Result<M>> {
  try {
    return await context.sandbox.call(method, params, {
      signal: context.signal,
      onOutput: (text) => context.progress(text),
    });
  } catch (error) {
    if (context.signal.aborted || error instanceof SandboxError || !(error instanceof Error)) throw error;
    throw new ToolError(error.message, { cause: error });
  }
}

/** Rules judge where a path leads, because a pull request can contain a link to anywhere. */
export async function fileNeeds(permission: "read" | "edit", path: string, context: ToolContext): Promise<Need[]> {
  const place = await callHost(context, "file.resolve", { path });
  return [...boundaryNeeds(place, permission === "edit"), { permission, subject: place.path }];
}

/** What it takes to search or to work at `path`, which is the workspace when absent. */
export async function placeNeeds(path: string | undefined, writes: boolean, context: ToolContext): Promise<Need[]> {
  return path ? boundaryNeeds(await callHost(context, "file.resolve", { path }), writes) : [];
}

function boundaryNeeds({ path, area, folder }: Result<"file.resolve">, writes: boolean): Need[] {
  // Long output is saved in the scratch folder for the model to read.
  if (area === "workspace" || (area === "scratch" && !writes)) return [];
  return [{ permission: "external_directory", subject: posix.join(folder ? path : posix.dirname(path), "*") }];
}
