import { Console } from "node:console";
import { isAbsolute } from "node:path";
import { Readable, Writable } from "node:stream";
import {
  type AgentContext,
  agent,
  type InitializeResponse,
  type McpServer,
  ndJsonStream,
  RequestError,
} from "@agentclientprotocol/sdk/unstable";
import manifest from "../../package.json" with { type: "json" };
import { EXIT, exitCodeOfError, UsageError } from "../cli/exit.ts";
import { type LocalOptions, openLocal } from "../cli/local.ts";
import { newSessionId, sessionFolder } from "../cli/sessions.ts";
import { interruption } from "../cli/signals.ts";
import type { Entry } from "../session/events.ts";
import { stateFolder } from "../session/state-folder.ts";
import { EditorSession } from "./editor-session.ts";
import { createStored, forkStored, listStored, readStored } from "./stored.ts";

const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

const INTRODUCTION: InitializeResponse = {
  protocolVersion: 1,
  agentInfo: { name: "countersign", title: "Countersign", version: manifest.version },
  authMethods: [],
  agentCapabilities: {
    loadSession: true,
    promptCapabilities: { image: true, embeddedContext: true },
    sessionCapabilities: { list: {}, resume: {}, fork: {}, close: {} },
  },
};

interface Opening {
  readonly params: { readonly cwd: string; readonly mcpServers?: readonly McpServer[] };
  readonly client: AgentContext;
}

/** `countersign acp`. Resolves once the editor has gone and every run has stopped. */
export async function serveEditor(options: Omit<LocalOptions, "dir">, env: NodeJS.ProcessEnv): Promise<void> {
  const sessions = new Map<string, EditorSession>();

  /** The store is touched last, so that a refused request leaves nothing in it. */
  async function open(id: string, { params, client }: Opening, stored: () => Promise<Entry[]>): Promise<EditorSession> {
    if (!isAbsolute(params.cwd)) throw new UsageError("Give `cwd` as an absolute path.");
    const local = await openLocal({ ...options, dir: params.cwd }, env);
    await sessions.get(id)?.stop();
    const offered = (params.mcpServers ?? []).map(({ name }) => name);
    const parts = { id, store: sessionFolder(id, env), data: stateFolder(env), local, client, offered };
    const session = new EditorSession(parts, await stored());
    sessions.set(id, session);
    // An editor drops updates about a session whose id it has not been told yet.
    setImmediate(() => session.announceCommands());
    return session;
  }

  function opened(id: string): EditorSession {
    const session = sessions.get(id);
    if (!session) throw new UsageError(`The session ${id} is not open. Load or resume it first.`);
    return session;
  }

  const connection = agent({ name: "countersign" })
    .onRequest("initialize", () => INTRODUCTION)
    .onRequest("session/new", (request) =>
      explained(async () => {
        const sessionId = newSessionId();
        const { choices } = await open(sessionId, request, () => createStored(sessionId, env));
        return { sessionId, ...choices.state };
      }),
    )
    .onRequest("session/load", (request) =>
      explained(async () => {
        const { sessionId } = request.params;
        const entries = await readStored(sessionId, env);
        const session = await open(sessionId, request, async () => entries);
        session.replay(entries);
        return session.choices.state;
      }),
    )
    .onRequest("session/resume", (request) =>
      explained(async () => {
        const { sessionId } = request.params;
        return (await open(sessionId, request, () => readStored(sessionId, env))).choices.state;
      }),
    )
    .onRequest("session/fork", (request) =>
      explained(async () => {
        const sessionId = newSessionId();
        const { choices } = await open(sessionId, request, () => forkStored(request.params.sessionId, sessionId, env));
        return { sessionId, ...choices.state };
      }),
    )
    .onRequest("session/list", ({ params }) => explained(async () => ({ sessions: await listStored(params.cwd, env) })))
    .onRequest("session/close", ({ params }) =>
      explained(async () => {
        const session = opened(params.sessionId);
        sessions.delete(params.sessionId);
        await session.stop();
      }),
    )
    .onRequest("session/set_mode", ({ params }) =>
      explained(async () => opened(params.sessionId).choose("mode", params.modeId)),
    )
    .onRequest("session/set_config_option", ({ params }) =>
      explained(async () => {
        const session = opened(params.sessionId);
        session.choose(params.configId, String(params.value));
        return { configOptions: session.choices.state.configOptions };
      }),
    )
    .onRequest("session/prompt", ({ params, signal }) =>
      explained(() => opened(params.sessionId).prompt(params.prompt, signal)),
    )
    .onNotification("session/cancel", ({ params }) => sessions.get(params.sessionId)?.stop())
    .connect(ndJsonStream(Writable.toWeb(takeStdout()), Readable.toWeb(process.stdin) as ReadableStream<Uint8Array>));

  interruption().addEventListener("abort", () => connection.close());
  await connection.closed;
  await Promise.all([...sessions.values()].map((session) => session.stop()));
  process.stdin.destroy();
}

/** From here on, whatever else prints, such as an operator's plugin, prints to standard error. */
function takeStdout(): Writable {
  const { stdout, stderr } = process;
  Object.defineProperty(process, "stdout", { value: stderr });
  Object.assign(console, new Console(stderr));
  return stdout;
}

/** Editors show an error's message, which the SDK would replace with "Internal error". */
async function explained<Result>(work: () => Promise<Result>): Promise<Result> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RequestError) throw error;
    const code = exitCodeOfError(error as Error) === EXIT.usage ? INVALID_PARAMS : INTERNAL_ERROR;
    throw new RequestError(code, (error as Error).message);
  }
}
