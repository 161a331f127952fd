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
/** A name may be in any script, and may have the marks of a web route, as in `app/(shop)/@cart/[id]/+page.ts`. */
const REFERENCE =
  /(?<![\w`@/.])@(?=((?:[\p{L}\p{M}\p{N}_./+$%=-]|(?<=\/)@|\[\[?[^\s[\]]{1,60}\]\]?|\([^\s()]{1,60}\)){1,300}))/gu;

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
  const words = new Set<string>();
  for (const [, word = ""] of text.matchAll(REFERENCE)) {
    if (words.add(withoutFullStop(word)).size === MAX_REFERENCES) break;
  }
  const found = new Map<string, Piece[]>();
  for (const word of words) {
    for (const name of namesIn(word)) {
      const pieces = await referTo(agent, name);
      if (!pieces) continue;
      found.set(name, pieces);
      break;
    }
  }
  return [...found.values()].flat();
}

/** The word may run on into the sentence, so it is also tried up to its extension, and then as far as it is plain. */
function namesIn(word: string): string[] {
  const shorter = [/^.*\.\w+/, /^[\w./-]+/].map((start) => withoutFullStop(start.exec(word)?.[0] ?? ""));
  return [...new Set([word, ...shorter])].filter(Boolean);
}

function withoutFullStop(word: string): string {
  return word.replace(/\.+$/, "");
}

async function referTo(agent: Agent, name: string): Promise<Piece[] | undefined> {
  if (await exists(agent, name)) return reading(name);
  if (!agent.offered.some((tool) => tool.name === "task")) return undefined;
  if (!subagentsOf(agent).some((it) => it.name === name)) return undefined;
  return [`\n\n@${name} is a subagent. Give it that part of the work, with the task tool.`];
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
