import type { Config } from "../config/config.ts";
import type { CommandConfig } from "../config/definitions.ts";
import { expandTemplate } from "../config/template.ts";
import { promptRequest } from "../extensions/mcp/command.ts";
import type { Piece } from "../extensions/plugins/hooks.ts";
import type { EventOf, Insert } from "../session/events.ts";
import type { Agent } from "./agent.ts";
import { subagentsOf } from "./toolbox.ts";

/** Most `@words` are people, so only so many are looked for among the files. */
const MAX_REFERENCES = 30;
const REFERENCE = /(?<![\w`@/.])@([\w./-]{1,300})/g;

export interface Invocation {
  readonly command: CommandConfig;
  readonly args: string;
}

export function findCommand({ commands }: Config, text: string): Invocation | undefined {
  const [word = "", name = ""] = /^\s*\/?(\S+)/.exec(text) ?? [];
  const command = commands.get(name.toLowerCase());
  return command && { command, args: text.slice(word.length).trim() };
}

export function isSubtask({ agents }: Config, { subtask, agent }: CommandConfig): boolean {
  return subtask ?? (agent !== undefined && agents.get(agent)?.mode === "subagent");
}

/**
 * The message for a request, between the texts of `frame`. Nothing is read or run here: a template's snippets and
 * the files that it refers to become calls, which pass the permission check like any other.
 */
export async function compose(
  agent: Agent,
  request: string | Invocation,
  frame = { before: "", after: "" },
  files: readonly string[] = [],
): Promise<EventOf<"message">> {
  const written =
    typeof request === "string" ? (promptRequest(agent.config, request) ?? [request]) : invoke(agent, request);
  const command = typeof request === "string" ? undefined : { command: request.command.name, arguments: request.args };
  const body = (await agent.hooks?.request(written, command)) ?? written;
  const asked = body.filter((piece) => typeof piece === "string").join("");

  let text = "";
  const inserts: Insert[] = [];
  const attached = [...files.flatMap(reading), ...(await references(agent, asked))];
  for (const piece of [frame.before, ...body, frame.after, ...attached]) {
    if (typeof piece === "string") {
      text += piece;
    } else {
      const id = `insert_${inserts.length + 1}`;
      inserts.push({
        at: text.length,
        call: { type: "call", id, tool: piece.tool, input: JSON.stringify(piece.input) },
      });
    }
  }
  return {
    type: "message",
    text,
    asked: asked === text ? undefined : asked,
    inserts: inserts.length > 0 ? inserts : undefined,
  };
}

function invoke({ config, parent }: Agent, { command, args }: Invocation): Piece[] {
  const { name, agent = "general" } = command;
  if (!parent && isSubtask(config, command)) {
    const input = { description: name, prompt: args, subagent_type: agent, command: name };
    return [
      `The command "${name}" was given to a subagent. Act on its result, or report it:\n\n`,
      { tool: "task", input },
    ];
  }
  return expandTemplate(command.template, args).map((piece) =>
    piece.kind === "text"
      ? piece.text
      : { tool: "bash", input: { command: piece.command, description: `Part of the command "${name}"` } },
  );
}

/** `@name` attaches a file or folder of the workspace or, where there is none, points to a subagent. */
async function references(agent: Agent, text: string): Promise<Piece[]> {
  const written = [...text.matchAll(REFERENCE)].map(([, name = ""]) => name.replace(/\.+$/, ""));
  const pieces: Piece[] = [];
  for (const name of [...new Set(written)].filter(Boolean).slice(0, MAX_REFERENCES)) {
    if (await exists(agent, name)) {
      pieces.push(...reading(name));
    } else if (
      agent.offered.some((tool) => tool.name === "task") &&
      subagentsOf(agent).some((it) => it.name === name)
    ) {
      pieces.push(`\n\n@${name} is a subagent. Give it that part of the work, with the task tool.`);
    }
  }
  return pieces;
}

function reading(filePath: string): Piece[] {
  return [`\n\n@${filePath}:\n`, { tool: "read", input: { filePath } }];
}

async function exists({ sandbox, signal }: Agent, path: string): Promise<boolean> {
  try {
    const { area, folder } = await sandbox.call("file.resolve", { path }, { signal });
    if (area !== "workspace") return false;
    return folder || (await sandbox.call("file.load", { path, maxBytes: 1 }, { signal })).kind !== "missing";
  } catch {
    return false;
  }
}
