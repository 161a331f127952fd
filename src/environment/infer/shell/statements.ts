import type { Node } from "web-tree-sitter";
import { withTree } from "../../../permission/shell/grammar.ts";

/** One of the things that a script does in turn. A loop, an `if` or a pipeline is one. */
export interface Statement {
  readonly text: string;

  /** Whether it only sets variables or defines a function. */
  readonly declares: boolean;
  /** Whether it is one command, with or without redirections. */
  readonly simple: boolean;
  /** The words of each command in it, without their quotes. */
  readonly commands: readonly (readonly string[])[];
}

const DECLARATIONS = [
  "variable_assignment",
  "variable_assignments",
  "declaration_command",
  "unset_command",
  "function_definition",
];
const MAX_LENGTH = 64 * 1024;

/** `undefined` if it is not a shell script that can be read. */
export function statementsOf(script: string): Statement[] | undefined {
  if (script.length > MAX_LENGTH) return undefined;
  return withTree(script, (root) => (root && !root.hasError ? root.namedChildren.flatMap(split) : undefined));
}

/** The words of a line of arguments. */
export function wordsOf(line: string): readonly string[] {
  return statementsOf(`: ${line.replaceAll("\n", " ")}`)?.[0]?.commands[0]?.slice(1) ?? [];
}

function split(node: Node): Statement[] {
  if (node.type === "comment") return [];
  const inBackground = node.nextSibling?.type === "&";
  // The grammar hangs the last command's redirection on the whole list.
  const body = node.type === "redirected_statement" ? node.childForFieldName("body") : node;
  if (body && isChain(body) && !inBackground) {
    const parts = body.namedChildren.flatMap(split);
    const rest = node.text.slice(body.text.length);
    return parts.map((part, index) => (index === parts.length - 1 ? { ...part, text: part.text + rest } : part));
  }
  const commands = node.descendantsOfType("command").map((command) => {
    const name = command.childForFieldName("name");
    return [...(name ? [name] : []), ...command.childrenForFieldName("argument")].map(unquoted);
  });
  const joined = node.text.includes("<<") ? node.text : node.text.replace(/[ \t]\\\n\s*/g, " ");
  const text = inBackground ? `${joined} &` : joined;

  return [{ text, declares: DECLARATIONS.includes(node.type), simple: body?.type === "command", commands }];
}

/** Whether it is `a && b`, with no `||` that would make its parts depend on each other. */
function isChain(node: Node): boolean {
  let list: Node | null = node;
  for (; list?.type === "list"; list = list.firstChild)
    if (list.children.some(({ type }) => type === "||")) return false;
  return list !== node;
}

function unquoted(node: Node): string {
  if (node.type === "raw_string") return node.text.slice(1, -1);
  if (node.type === "string") return node.text.slice(1, -1).replace(/\\(["$`\\])/g, "$1");
  if (node.type === "concatenation" || node.type === "command_name") return node.children.map(unquoted).join("");
  return node.type === "word" ? node.text.replace(/\\(.)/g, "$1") : node.text;
}
