import { randomUUID } from "node:crypto";
import { posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import type { ClientCapabilities } from "vscode-languageserver-protocol";
import { z } from "zod";
import { spawnIn } from "../../sandbox/channel.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { callHost } from "../../tools/host.ts";
import type { ToolContext } from "../../tools/tool.ts";
import { Connection, ServerFault } from "./connection.ts";
import type { Patience } from "./limits.ts";
import { errorsIn, type Problem, pathOf } from "./messages.ts";
import type { Found } from "./programs.ts";
import { languageOf } from "./well-known.ts";

const MAX_CHANGES = 10_000;
const MAX_MISSES = 3;
const POLL_MS = 50;
const BUSY_MS = 200;
const CHANGE_TYPES = { created: 1, changed: 2, deleted: 3 };

const CAPABILITIES: ClientCapabilities = {
  workspace: {
    configuration: true,
    workspaceFolders: true,
    didChangeWatchedFiles: { dynamicRegistration: true },
    symbol: {},
  },
  textDocument: {
    synchronization: { didSave: true },
    publishDiagnostics: { versionSupport: true },
    diagnostic: { dynamicRegistration: true },
    hover: { contentFormat: ["markdown", "plaintext"] },
    documentSymbol: { hierarchicalDocumentSymbolSupport: true },
    definition: {},
    references: {},
    implementation: {},
    callHierarchy: {},
  },
};

const greeting = z.object({ capabilities: z.object({ diagnosticProvider: z.unknown().optional() }) });
const registration = z.object({ registrations: z.array(z.object({ method: z.string() })) });
const settingsWanted = z.object({ items: z.array(z.object({ section: z.string().nullish() })).max(100) });
const publication = z.object({ uri: z.string(), version: z.number().nullish(), diagnostics: z.array(z.unknown()) });
const report = z.object({ items: z.array(z.unknown()) });

interface Document {
  text: string;
  version: number;
  /** What the server last sent unasked, and whether that was for this text. */
  pushed?: Problem[];
  current: boolean;
}

/** One running language server. Paths are relative to the workspace. */
export class Server {
  readonly program: Found;
  readonly #workspace: string;
  readonly #patience: Patience;
  readonly #connection: Connection;
  readonly #watcher = randomUUID();
  readonly #documents = new Map<string, Document>();
  #started = false;
  #warm = false;
  /** Whether it gives errors on request. */
  #pulls = false;
  #version = 0;
  #stirredAt = 0;
  #misses = 0;

  constructor(program: Found, sandbox: Sandbox, patience: Patience, broke: (why: string) => void) {
    this.program = program;
    this.#workspace = sandbox.root;
    this.#patience = patience;
    const { command, root, env } = program;
    this.#connection = new Connection(spawnIn(sandbox, { command, cwd: root, env }), {
      asked: (method, params) => this.#asked(method, params),
      told: (method, params) => void (method === "textDocument/publishDiagnostics" && this.#published(params)),
      broke,
    });
  }

  get ended(): boolean {
    return this.#connection.ended;
  }

  uri(path: string): string {
    return pathToFileURL(posix.resolve(this.#workspace, path)).href;
  }

  /** Makes these the open documents, and tells of whatever has changed on disk, as by a shell command. */
  async show(texts: ReadonlyMap<string, string>, context: ToolContext): Promise<void> {
    const looked = { watcher: this.#watcher, also: [...texts.keys()], limit: MAX_CHANGES };
    if (!this.#started) await this.#start(context.signal);
    const { changes } = await callHost(context, "project.changes", looked);
    if (changes.length > 0) {
      this.#stirredAt = Date.now();
      this.#connection.tell("workspace/didChangeWatchedFiles", {
        changes: changes.map(({ path, kind }) => ({ uri: this.uri(path), type: CHANGE_TYPES[kind] })),
      });
    }
    for (const [path, text] of texts) this.#open(path, text);
    for (const path of this.#documents.keys()) {
      if (texts.has(path)) continue;
      this.#documents.delete(path);
      this.#connection.tell("textDocument/didClose", { textDocument: { uri: this.uri(path) } });
    }
  }

  /** The errors in some open documents. */
  async errors(paths: readonly string[], signal: AbortSignal): Promise<Map<string, Problem[]>> {
    if (paths.length === 0) return new Map();
    const { check, firstCheck, quiet, firstQuiet } = this.#patience;
    const [ms, silence] = this.#warm ? [check, quiet] : [firstCheck, firstQuiet];
    this.#warm = true;
    await this.#settle(paths, ms, silence, signal);

    const errors = new Map<string, Problem[]>();
    await Promise.all(
      paths.map(async (path) => {
        const params = { textDocument: { uri: this.uri(path) } };
        const answer = this.#pulls && (await this.#connection.ask("textDocument/diagnostic", params, ms, signal));
        const pulled = errorsIn(report.safeParse(answer).data?.items ?? []);
        errors.set(path, [...pulled, ...(this.#documents.get(path)?.pushed ?? [])]);
      }),
    );
    this.#misses = 0;
    return errors;
  }

  async ask(method: string, params: object, signal: AbortSignal): Promise<unknown> {
    const answer = await this.#connection.ask(method, params, this.#patience.question, signal);
    this.#misses = 0;
    return answer;
  }

  /** Notes that it was too slow. One that keeps being so is ended. */
  missed(): void {
    if (++this.#misses === MAX_MISSES) this.#connection.fail(`it was too slow ${MAX_MISSES} times in a row`);
  }

  close(): Promise<void> {
    return this.#connection.close();
  }

  async #start(signal: AbortSignal): Promise<void> {
    const { root, initialization } = this.program;
    const params = {
      processId: null,
      rootUri: this.uri(root),
      workspaceFolders: this.#folders(),
      initializationOptions: initialization,
      capabilities: CAPABILITIES,
    };
    try {
      const answer = await this.#connection.ask("initialize", params, this.#patience.start, signal);
      this.#pulls ||= Boolean(greeting.safeParse(answer).data?.capabilities.diagnosticProvider);
    } catch (error) {
      this.#connection.fail(
        error instanceof ServerFault ? `at its start it ${error.message}` : "its start was cut short",
      );
      throw error;
    }
    this.#started = true;
    this.#connection.tell("initialized", {});
    this.#connection.tell("workspace/didChangeConfiguration", { settings: initialization ?? {} });
  }

  /**
   * Waits on a server that sends errors unasked. It may send them in parts, the first of them empty, or not at all when
   * they are as before. So it is done once it has been idle for a while, or is responsive when the time is up.
   */
  async #settle(paths: readonly string[], ms: number, silence: number, signal: AbortSignal): Promise<void> {
    const deadline = Date.now() + ms;
    const documents = paths.flatMap((path) => this.#documents.get(path) ?? []);
    while (!this.#pulls && Date.now() < deadline) {
      const asked = Date.now();
      await this.#connection.ping(ms, signal);
      if (Date.now() - asked > BUSY_MS) this.#stirredAt = Date.now();
      if (documents.every(({ current }) => current) && Date.now() - this.#stirredAt >= silence) return;
      await sleep(POLL_MS, null, { signal });
    }
    for (const document of documents) document.current = true;
  }

  #open(path: string, text: string): void {
    const known = this.#documents.get(path);
    if (known?.text === text) return;
    const uri = this.uri(path);
    const version = ++this.#version;
    this.#documents.set(path, { ...known, text, version, current: false });
    if (known) {
      this.#connection.tell("textDocument/didChange", { textDocument: { uri, version }, contentChanges: [{ text }] });
      this.#connection.tell("textDocument/didSave", { textDocument: { uri } });
    } else {
      const languageId = languageOf(path);
      this.#connection.tell("textDocument/didOpen", { textDocument: { uri, languageId, version, text } });
    }
  }

  #published(params: unknown): void {
    const { uri = "", version, diagnostics = [] } = publication.safeParse(params).data ?? {};
    const document = this.#documents.get(posix.relative(this.#workspace, pathOf(uri) ?? "/"));
    if (!document || (version && version < document.version)) return;
    document.pushed = errorsIn(diagnostics);
    document.current = true;
    this.#stirredAt = Date.now();
  }

  #asked(method: string, params: unknown): unknown {
    switch (method) {
      case "workspace/configuration":
        return settingsWanted.parse(params).items.map(({ section }) => setting(this.program.initialization, section));
      case "workspace/workspaceFolders":
        return this.#folders();
      case "client/registerCapability":
        this.#pulls ||= registration.parse(params).registrations.some((it) => it.method === "textDocument/diagnostic");
        return null;
      case "client/unregisterCapability":
      case "window/workDoneProgress/create":
      case "window/showMessageRequest":
      case "workspace/diagnostic/refresh":
        return null;
      default:
        return undefined;
    }
  }

  #folders(): object[] {
    return [{ uri: this.uri(this.program.root), name: "project" }];
  }
}

function setting(settings: unknown, section: string | null | undefined): unknown {
  const keys = section ? section.split(".") : [];
  return keys.reduce((value, key) => Object(value)[key], settings) ?? null;
}
