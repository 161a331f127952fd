import { isDeepStrictEqual } from "node:util";
import { parseJson } from "../../session/json.ts";
import type { CallPart } from "../../session/messages.ts";
import { applyPatch } from "../apply-patch.ts";
import { bash } from "../bash.ts";
import { describeTool } from "../registry.ts";
import type { Tool } from "../tool.ts";
import { fitArguments, isObject, plain, readArguments } from "./arguments.ts";
import { patchIn } from "./shell-patch.ts";

/** What other agents call our tools, in the spelling of `plain`. */
const SYNONYMS = new Map(
  Object.entries({ shell: "bash", shellcommand: "bash", readfile: "read", writefile: "write", editfile: "edit" }),
);
/** A namespace, a call's number or a control token, which a server's parser left on the name. */
const DEBRIS = /^(?:functions|default_api|tools)[.:]|:\d+$|<\|.*$/gs;

export function toolNamed(tools: readonly Tool[], written: string): Tool | undefined {
  const bare = plain(written.trim().replaceAll(DEBRIS, ""));
  const alike = tools.filter(({ name }) => plain(name) === bare);
  return (
    tools.find(({ name }) => name === written) ??
    (alike.length === 1 ? alike[0] : tools.find(({ name }) => name === SYNONYMS.get(bare)))
  );
}

/**
 * The call that the model clearly meant, or the call itself. It is mended before it is journalled, so that rules,
 * plugins, asks and transcripts all see the one that runs.
 */
export function mendCall(tools: readonly Tool[], call: CallPart): CallPart {
  const tool = toolNamed(tools, call.tool);
  if (!tool) return call;
  const named = tool.name.toLowerCase() === call.tool.toLowerCase() ? call : { ...call, tool: tool.name };
  const read = readArguments(call.input);
  const asPatch = (patchText: string): CallPart => ({
    ...call,
    tool: applyPatch.name,
    input: JSON.stringify({ patchText }),
  });
  if (tool === applyPatch && !isObject(read)) {
    const text = typeof read === "string" ? read : call.input;
    return text.trimStart().startsWith("*** Begin Patch") ? asPatch(text) : named;
  }
  if (!isObject(read)) return named;

  const input = fitArguments(read, describeTool(tool).inputSchema, call.input) as Record<string, unknown>;
  if (tool === bash) {
    input.command = commandLine(input.command);
    const { command } = input;
    const workdir = input.workdir ?? "";
    const patch = typeof command === "string" && typeof workdir === "string" && patchIn(command, workdir);
    if (patch && tools.includes(applyPatch)) return asPatch(patch);
  }
  return isDeepStrictEqual(input, parseJson(call.input)) ? named : { ...named, input: JSON.stringify(input) };
}

/** Codex's shell takes a program and its arguments as a list. */
function commandLine(command: unknown): unknown {
  if (!Array.isArray(command) || !command.every((word) => typeof word === "string")) return command;
  const [program = "", option = "", script] = command;
  if (command.length === 1) return program;
  if (command.length === 2 && /^apply_?patch$/.test(program)) return `${program} <<'END_'\n${option}\nEND_`;
  if (command.length === 3 && /^(\/bin\/)?(ba)?sh$/.test(program) && /^-l?c$/.test(option)) return script;
  // These are lines of a script, or words among operators, rather than one program's arguments.
  if (/\s/.test(program) || command.some((word) => /^[|&;<>]+$/.test(word))) return command;
  return command.map((word) => (/^[\w./:@%+,-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(" ");
}
