import type { ToolCall, ToolCallUpdate, ToolKind } from "@agentclientprotocol/sdk/unstable";
import { z } from "zod";
import { printable } from "../cli/terminal.ts";
import { troubleWith } from "../session/call-ending.ts";
import { parseJson } from "../session/json.ts";
import type { CallPart, CallResult } from "../session/messages.ts";
import { editorPath, hunksOf, titleOf, verbatim } from "./content.ts";

const KINDS = new Map<string, ToolKind>(
  Object.entries({
    read: "read",
    skill: "read",
    edit: "edit",
    write: "edit",
    apply_patch: "edit",
    glob: "search",
    grep: "search",
    lsp: "search",
    websearch: "search",
    codesearch: "search",
    bash: "execute",
    execute: "execute",
    webfetch: "fetch",
    task: "think",
    todowrite: "think",
    plan_exit: "switch_mode",
  } as const),
);

const word = z.string().optional().catch(undefined);
const telling = z
  .object({ filePath: word, command: word, pattern: word, url: word, query: word, description: word })
  .catch({});

/** A call as the model made it. `by` names a subagent. */
export function describeCall(folder: string, call: CallPart, by: string | undefined): Omit<ToolCall, "toolCallId"> {
  const rawInput = parseJson(call.input) ?? call.input;
  const { filePath, command, pattern, url, query, description } = telling.parse(rawInput);
  const subject = command ?? filePath ?? pattern ?? url ?? query ?? description;
  const path = filePath && editorPath(folder, filePath);
  return {
    title: titleOf(
      [by && `[${by}]`, !(command && call.tool === "bash") && call.tool, subject].filter(Boolean).join(" "),
    ),
    kind: KINDS.get(call.tool) ?? "other",
    status: "pending",
    locations: path ? [{ path }] : undefined,
    rawInput,
  };
}

export function describeResult(folder: string, result: CallResult): Omit<ToolCallUpdate, "toolCallId"> {
  const { diff, written } = result.metadata ?? {};
  const hunks = typeof diff === "string" ? hunksOf(folder, diff) : [];
  const changes = typeof diff === "string" && hunks.length === 0 ? [verbatim(printable(diff), "diff")] : hunks;
  const paths = Array.isArray(written) ? written.flatMap((path) => editorPath(folder, String(path)) ?? []) : undefined;
  return {
    status: troubleWith(result) ? "failed" : "completed",
    content: [...changes, verbatim(printable(result.output))],
    locations: paths?.map((path) => ({ path })),
  };
}
