import { z } from "zod";
import { MAX_SHOWN } from "../../tools/findings.ts";
import type { ToolContext } from "../../tools/tool.ts";
import { ServerFault, unlessRefusal } from "./connection.ts";
import { lineAndColumn, linesOf, oneLine, type Position, pathOf, range } from "./messages.ts";
import type { Server } from "./server.ts";
import { readablePath, textOf } from "./sources.ts";

export const OPERATIONS = [
  ...["goToDefinition", "findReferences", "hover", "documentSymbol", "workspaceSymbol", "goToImplementation"],
  ...["prepareCallHierarchy", "incomingCalls", "outgoingCalls"],
] as const;
export type Operation = (typeof OPERATIONS)[number];

const MAX_DEPTH = 8;
/** The protocol numbers them from 1. */
const KINDS = `file module namespace package class method property field constructor enum interface function variable
  constant string number boolean array object key null member struct event operator type-parameter`.split(/\s+/);

export interface Question {
  readonly server: Server;
  readonly context: ToolContext;
  readonly path: string;
  readonly position?: Position;
  readonly query?: string;
}

/** Without a label, it is shown with the text of its line. */
interface Place {
  readonly uri: string;
  readonly at?: Position;
  readonly label?: string;
}

const named = z.object({ name: z.string(), kind: z.int() });
const labelOf = ({ name, kind }: z.output<typeof named>): string => `${KINDS[kind - 1] ?? "symbol"} ${oneLine(name)}`;

const location = z.union([
  z
    .object({ uri: z.string(), range: range.optional() })
    .transform((it): Place => ({ uri: it.uri, at: it.range?.start })),
  z
    .object({ targetUri: z.string(), targetSelectionRange: range })
    .transform((it): Place => ({ uri: it.targetUri, at: it.targetSelectionRange.start })),
]);
const symbol = named.extend({ location }).transform((it): Place => ({ ...it.location, label: labelOf(it) }));
const branch = named.extend({
  selectionRange: range.optional(),
  location: location.optional(),
  children: z.array(z.unknown()).nullish(),
});
const callable = named
  .extend({ uri: z.string(), selectionRange: range })
  .transform((it): Place => ({ uri: it.uri, at: it.selectionRange.start, label: labelOf(it) }));
const caller = z
  .object({ from: callable, fromRanges: z.array(range) })
  .transform(({ from, fromRanges }): Place => ({ ...from, at: fromRanges[0]?.start ?? from.at }));
const callee = z.object({ to: callable }).transform(({ to }) => to);
const prose = z.union([z.string(), z.object({ value: z.string() }).transform(({ value }) => value)]);
const hover = z.object({ contents: z.unknown() }).transform(({ contents }) => listOf(prose, contents).join("\n\n"));

/** The answer in words, which is empty where nothing was found. */
export async function operate(operation: Operation, question: Question): Promise<string> {
  const { server, context, path, position, query = "" } = question;
  const here = { textDocument: { uri: server.uri(path) }, position };
  const ask = async <T>(method: string, schema: z.ZodType<T>, params: object = here): Promise<T[]> =>
    listOf(schema, await server.ask(method, params, context.signal));
  const calls = async (method: string, schema: z.ZodType<Place>): Promise<Place[]> => {
    const [item] = await ask("textDocument/prepareCallHierarchy", z.unknown());
    return item ? ask(method, schema, { item }) : [];
  };
  const show = (places: Place[]): Promise<string> => describePlaces(places, question);

  switch (operation) {
    case "goToDefinition":
      return show(await ask("textDocument/definition", location));
    case "goToImplementation":
      return show(await ask("textDocument/implementation", location));
    case "findReferences":
      return show(await ask("textDocument/references", location, { ...here, context: { includeDeclaration: true } }));
    case "workspaceSymbol":
      return show(await ask("workspace/symbol", symbol, { query }));
    case "prepareCallHierarchy":
      return show(await ask("textDocument/prepareCallHierarchy", callable));
    case "incomingCalls":
      return show(await calls("callHierarchy/incomingCalls", caller));
    case "outgoingCalls":
      return show(await calls("callHierarchy/outgoingCalls", callee));
    case "documentSymbol":
      return outline(await ask("textDocument/documentSymbol", branch), 0).join("\n");
    case "hover": {
      // A hover quotes the declaration, which may be in a hidden file of a kind that the server was not shown as empty.
      const declarations = await ask("textDocument/definition", location).catch(unlessRefusal);
      for (const { uri } of declarations) {
        if (pathOf(uri) && !(await visiblePath(uri, question))) return "";
      }
      return (await ask("textDocument/hover", hover)).join("").trim();
    }
  }
}

/** A server answers with one thing, a list, or `null`. */
function listOf<T>(schema: z.ZodType<T>, answer: unknown): T[] {
  return [answer ?? []].flat().map((each) => {
    const parsed = schema.safeParse(each);
    if (!parsed.success) throw new ServerFault("refused", "gave an answer that cannot be read");
    return parsed.data;
  });
}

function outline(symbols: readonly z.output<typeof branch>[], depth: number): string[] {
  return symbols.flatMap((each) => {
    const at = each.selectionRange?.start ?? each.location?.at;
    const children = depth < MAX_DEPTH ? outline(listOf(branch, each.children), depth + 1) : [];
    return [`${"  ".repeat(depth)}${at ? `${lineAndColumn(at)} ` : ""}${labelOf(each)}`, ...children];
  });
}

async function visiblePath(uri: string, { server, path, context }: Question): Promise<string | undefined> {
  const file = pathOf(uri);
  // This call has been allowed to read its own file, perhaps by an approval.
  return file === pathOf(server.uri(path)) ? path : file && readablePath(file, context);
}

/** Places in hidden files are not even counted. */
async function describePlaces(places: readonly Place[], question: Question): Promise<string> {
  const paths = new Map<string, string | undefined>();
  const sources = new Map<string, string[]>();
  const lines: string[] = [];
  for (const { uri, at, label } of places) {
    if (!paths.has(uri)) paths.set(uri, await visiblePath(uri, question));
    const path = paths.get(uri);
    if (!path) continue;
    if (lines.length === MAX_SHOWN) return [...lines, "[There are more results.]"].join("\n");
    if (!label && !sources.has(path)) sources.set(path, linesOf((await textOf(path, question.context)) ?? ""));
    const text = label ?? oneLine(sources.get(path)?.[at?.line ?? 0] ?? "");
    lines.push(`${path}${at ? `:${lineAndColumn(at)}` : ""} ${text}`);
  }
  return lines.join("\n");
}
