import { createRequire } from "node:module";
import { setFlagsFromString } from "node:v8";
import { Language, type Node, Parser } from "web-tree-sitter";
import type { Outline } from "./syntax.ts";

/** The parser reports every hundred operations. Recovering from errors can take it far longer than any real line. */
const MAX_REPORTS = 10_000;

/** An error after a pipeline costs memory by the square of its length, and a parser that runs out never recovers. */
const MAX_PIPES = 2000;

optimise(false);
await Parser.init();
const bash = await Language.load(createRequire(import.meta.url).resolve("tree-sitter-bash/tree-sitter-bash.wasm"));
optimise(true);

const child = (node: Node, type: string): Node | undefined => node.children.find((found) => found.type === type);
const body = (node: Node): number | undefined => node.childForFieldName("body")?.startIndex;

/** For each construct that opens with something other than a command, where that opening ends. */
const OPENING_ENDS: Readonly<Record<string, (node: Node) => number | undefined>> = {
  for_statement: body,
  c_style_for_statement: body,
  function_definition: body,
  case_statement: (node) => child(node, "in")?.endIndex,
  case_item: (node) => child(node, ")")?.endIndex,
  test_command: (node) => child(node, "]]")?.endIndex,
  compound_statement: (node) => child(node, "))")?.endIndex,
  arithmetic_expansion: (node) => node.endIndex,
  array: (node) => node.endIndex,
};

export function outline(script: string): Outline {
  return withTree(script, (root) => {
    const stretches = new Map<number, number>();
    for (const node of root?.descendantsOfType(Object.keys(OPENING_ENDS)) ?? []) {
      const end = node.hasError ? undefined : OPENING_ENDS[node.type]?.(node);
      if (end !== undefined) stretches.set(node.startIndex, end);
    }
    return { wellFormed: root?.hasError === false, stretches };
  });
}

/** The tree lasts until `read` returns. There is none for a script that would cost too much to parse. */
export function withTree<T>(script: string, read: (root: Node | undefined) => T): T {
  if (script.split("|").length - 1 > MAX_PIPES) return read(undefined);
  optimise(false);
  const parser = new Parser().setLanguage(bash);
  let reports = 0;
  const tree = parser.parse(script, null, { progressCallback: () => ++reports > MAX_REPORTS });
  try {
    return read(tree?.rootNode);
  } finally {
    tree?.delete();
    parser.delete();
    optimise(true);
  }
}

/**
 * Optimising the grammar takes V8 a second, and a short process would wait for that before it could exit. The flags
 * count at loading and at each function's first call. They are put back for other WebAssembly, such as the database.
 */
function optimise(on: boolean): void {
  const prefix = on ? "--" : "--no-";
  setFlagsFromString(`${prefix}wasm-dynamic-tiering ${prefix}wasm-tier-up`);
}
