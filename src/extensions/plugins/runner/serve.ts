import { register } from "node:module";
import { Socket } from "node:net";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import { type CancellationToken, createMessageConnection } from "vscode-jsonrpc/node";
import * as zod from "zod";
import type { ToolDefinition } from "../api.d.ts";
import { tool } from "../helper.ts";
import type { Requests } from "../protocol.ts";
import { DEFAULT_BRANCH, type LoaderData, PROVIDED } from "./loader.ts";
import { callHook, describeFile, type Loaded, loadFile, parseArguments } from "./plugin-file.ts";
import { shellIn } from "./shell.ts";

const NO_ASKING = "A tool cannot ask while it runs. Give its name the permission rule `ask` instead.";

/** Answers the worker until it hangs up. `bundle` is this program's own file. */
export function serve(bundle: string): void {
  // Plugins, and the programs that they start, print to the standard streams. That must not pass for an answer.
  const connection = createMessageConnection(
    new Socket({ fd: 3, writable: false }),
    new Socket({ fd: 4, readable: false }),
  );
  // Node's own report would begin with a line of the bundle.
  process.on("uncaughtException", (error) => process.stderr.write(`\n${error}`, () => process.exit(1)));
  connection.onClose(() => process.exit());

  function on<Name extends keyof Requests>(
    name: Name,
    answer: (params: Requests[Name], token: CancellationToken) => unknown,
  ): void {
    connection.onRequest(name, async (params: Requests[Name], token: CancellationToken): Promise<object> => {
      try {
        return { value: await answer(params, token) };
      } catch (error) {
        return { threw: error instanceof Error ? error.message : String(error) };
      }
    });
  }

  const files = new Map<string, Loaded>();
  const fileAt = (path: string): Loaded => files.get(path) as Loaded;
  const toolAt = (at: Requests["validate"]): ToolDefinition => fileAt(at.path).tools.get(at.tool) as ToolDefinition;
  const workspace = process.cwd();
  let inSandbox = false;

  on("start", ({ sources }) => {
    inSandbox = sources !== undefined;
    const bun = { $: shellIn(workspace) };
    // An operator's packages would take the global for a sign that they run on Bun.
    if (inSandbox) Object.assign(globalThis, { Bun: bun });
    const data: LoaderData = { sources, provided: provide(bun) };
    register(pathToFileURL(bundle), { data });
  });
  on("load", async (file) => {
    const url = pathToFileURL(inSandbox ? DEFAULT_BRANCH + file.path : file.path).href;
    files.set(file.path, await loadFile(url, file, inSandbox ? workspace : dirname(file.path)));
    return describeFile(fileAt(file.path));
  });
  on("hook", async (request) => {
    const before = JSON.stringify(request.output);
    for (const hooks of fileAt(request.path).hooks) await callHook(hooks, request);
    return JSON.stringify(request.output) === before ? undefined : request.output;
  });
  on("validate", (request) => void parseArguments(toolAt(request), request.args));
  on("execute", async (request, token) => {
    const stop = new AbortController();
    token.onCancellationRequested(() => stop.abort());
    const ask = (): Promise<never> => Promise.reject(new Error(NO_ASKING));
    const context = { ...request.context, ...fileAt(request.path).folders, abort: stop.signal, metadata() {}, ask };
    const result = await toolAt(request).execute(parseArguments(toolAt(request), request.args), context);
    const output = typeof result === "object" ? (result?.output ?? result) : result;
    return typeof output === "string" ? output : (JSON.stringify(output) ?? "");
  });
  connection.listen();
}

/** The modules that plugins can import with nothing installed. */
function provide(bun: object): LoaderData["provided"] {
  const helpers = ["countersign/plugin", "@opencode-ai/plugin", "@opencode-ai/plugin/tool"];
  const modules = { ...Object.fromEntries(helpers.map((name) => [name, { tool }])), zod, "zod/v4": zod, bun };
  Object.assign(globalThis, { [Symbol.for(PROVIDED)]: modules });
  return Object.fromEntries(Object.entries(modules).map(([name, module]) => [name, Object.keys(module)]));
}
