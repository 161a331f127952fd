import type {
  AgentContext,
  ContentBlock,
  PromptResponse,
  SessionUpdate,
  Usage,
} from "@agentclientprotocol/sdk/unstable";
import { answer } from "../agent/ask.ts";
import { UsageError } from "../cli/exit.ts";
import type { Local } from "../cli/local.ts";
import type { Model } from "../model/model.ts";
import { endRun } from "../run/ending.ts";
import { runLocally, unfinishedIn } from "../run/local.ts";
import type { Ask } from "../session/ask.ts";
import type { Entry, Outcome } from "../session/events.ts";
import { openFileJournal } from "../session/file-journal.ts";
import { totalTokens } from "../session/history.ts";
import type { Usage as Tokens } from "../session/messages.ts";
import { Session } from "../session/session.ts";
import { BY, editorAsker, permissionRequest } from "./asks.ts";
import { Choices } from "./choices.ts";
import { Narrator } from "./narrator.ts";
import { readPrompt, type Said } from "./prompt.ts";

const STOP_REASONS = { finished: "end_turn", cancelled: "cancelled", "out-of-budget": "max_turn_requests" } as const;

interface Parts {
  readonly id: string;
  /** The folder of its journal. */
  readonly store: string;
  /** The command's state folder. */
  readonly data: string;
  readonly local: Local;
  readonly client: AgentContext;
  /** The names of the editor's own MCP servers. Their settings often hold keys, which no sandbox may be given. */
  readonly offered: readonly string[];
}

/** A session that an editor has open. It holds the journal only during a prompt, so `run --session` can take turns. */
export class EditorSession {
  readonly choices: Choices;
  readonly #parts: Parts;
  #turn: { readonly stop: AbortController; readonly over: Promise<unknown> } | undefined;
  /** Whether the person has picked another agent since the last prompt. */
  #switched = false;
  /** The editor's servers that the person has yet to hear about. */
  readonly #unstarted: string[];

  constructor(parts: Parts, entries: readonly Entry[]) {
    this.#parts = parts;
    this.#unstarted = parts.offered.filter((name) => !parts.local.config.mcp?.servers.some((own) => own.name === name));
    this.choices = new Choices(parts.local);
    const last = entries.findLast((entry) => entry.type === "agent.chosen");
    if (last && this.choices.offers("mode", last.agent)) this.choices.set("mode", last.agent);
  }

  replay(entries: readonly Entry[]): void {
    const narrator = new Narrator(this.#parts.local.folder, this.#send);
    for (const entry of entries) narrator.retell(entry);
  }

  announceCommands(): void {
    const availableCommands = [...this.#parts.local.config.commands.values()].map(({ name, description = "" }) => ({
      name,
      description,
      input: { hint: "arguments" },
    }));
    this.#send({ sessionUpdate: "available_commands_update", availableCommands });
  }

  /** Holds from the next prompt on. */
  choose(option: string, value: string): void {
    const { mode } = this.choices;
    this.choices.set(option, value);
    if (this.choices.mode === mode) return;
    this.#switched = true;
    this.#announceMode();
  }

  async prompt(blocks: readonly ContentBlock[], request: AbortSignal): Promise<PromptResponse> {
    if (this.#turn) throw new UsageError("This session is at work. Wait for its answer, or cancel it.");
    const stop = new AbortController();
    const signal = AbortSignal.any([request, stop.signal]);
    const response = this.#take(blocks, signal).finally(() => {
      this.#turn = undefined;
    });
    this.#turn = { stop, over: response.catch(() => {}) };
    return response.catch((error: unknown) => {
      if (!signal.aborted) throw error;
      return { stopReason: "cancelled" };
    });
  }

  /** Resolves once the prompt under way, if any, has ended and its sandbox is gone. */
  async stop(): Promise<void> {
    this.#turn?.stop.abort(new Error("The editor cancelled the prompt."));
    await this.#turn?.over;
  }

  async #take(blocks: readonly ContentBlock[], signal: AbortSignal): Promise<PromptResponse> {
    const { store, local } = this.#parts;
    const said = await readPrompt(blocks, local.folder, signal);
    const journal = await openFileJournal(store);
    try {
      const session = await Session.open(journal);
      const elsewhere = unfinishedIn(session);
      if (elsewhere && elsewhere !== local.folder)
        throw new UsageError(`This session's run is in ${elsewhere}. Open that folder to go on with it.`);
      const narrator = new Narrator(local.folder, this.#send, await journal.read());
      const unstarted = this.#unstarted.splice(0).join(", ");
      if (unstarted) narrator.note(`The editor's MCP servers are not started (${unstarted}). Declare them under mcp.`);
      const entries: Entry[] = [];
      session.updates.on("delta", (delta, child) => narrator.stream(delta, child));
      session.updates.on("entry", (entry) => {
        entries.push(entry);
        narrator.tell(entry);
      });
      const outcome = await this.#run(session, narrator, await this.#settleParked(session, said), signal);
      if (outcome?.kind === "failed") throw new Error(outcome.reason);
      return { stopReason: STOP_REASONS[outcome?.kind ?? "finished"], usage: usageOf(entries) };
    } finally {
      await journal.close();
    }
  }

  /** Takes the prompt as the reply to a parked run's questions. Resolves to what is left to say. */
  async #settleParked(session: Session, said: Said): Promise<Partial<Said>> {
    const { run } = session;
    const switched = this.#switched;
    this.#switched = false;
    if (!run?.parked || run.ended) return said;
    // Or a person who had just picked `plan` would set an agent that writes going again.
    if (switched) {
      const outcome = { kind: "cancelled", by: BY } as const;
      await endRun({ session, run }, [{ type: "run.ended", outcome }, { type: "run.closed" }]);
      return said;
    }
    const questions = run.pendingAsks.filter(({ ask }) => ask.kind === "question");
    if (questions.length === 0) return said;
    for (const { ask } of questions)
      await answer({ session, run }, ask.id, { verdict: "reply", by: BY, text: said.prompt });
    return said.enclosures ? { ...said, prompt: "This came with the reply." } : {};
  }

  #run(session: Session, narrator: Narrator, said: Partial<Said>, signal: AbortSignal): Promise<Outcome | undefined> {
    const { folder, engine, models } = this.#parts.local;
    const { config, mode: agent } = this.choices;
    const open = models(config, (text) => narrator.note(text));
    const opened = new Map<string, Model>();
    const openModel = async (id?: string): Promise<Model> => {
      const model = await open(id);
      opened.set(model.id, model);
      return model;
    };
    session.updates.on("entry", (entry) => {
      if (entry.type === "step" && !entry.child) {
        const size = opened.get(entry.model)?.contextWindow;
        if (size) narrator.measure(entry, size);
      }
      // Once a run has begun, only an approved plan changes its agent.
      const handedOn = entry.type === "agent.chosen" && session.run?.briefed;
      if (handedOn && !this.#switched && this.choices.offers("mode", entry.agent)) {
        this.choices.set("mode", entry.agent);
        this.#announceMode();
      }
    });
    const asker = editorAsker(session, (ask) => this.#put(ask, narrator.callOf(ask), signal));
    const { id: sessionId, data } = this.#parts;
    return runLocally({
      ...said,
      session,
      sessionId,
      data,
      folder,
      config,
      agent,
      openModel,
      engine,
      asker,
      signal,
      by: BY,
    });
  }

  async #put(ask: Ask, call: string | undefined, cancellationSignal: AbortSignal): Promise<string | undefined> {
    const { id: sessionId, local, client } = this.#parts;
    const request = permissionRequest(ask, local.folder, call);
    const { toolCallId, title } = request.toolCall;
    if (!call) this.#send({ sessionUpdate: "tool_call", toolCallId, title: title ?? "" });
    const picked = await client
      .request("session/request_permission", { sessionId, ...request }, { cancellationSignal })
      .then(({ outcome }) => (outcome.outcome === "selected" ? outcome.optionId : undefined))
      .catch(() => undefined);
    const status = picked === "once" || picked === "always" ? "completed" : "failed";
    if (!call) this.#send({ sessionUpdate: "tool_call_update", toolCallId, status });
    return picked;
  }

  /** Editors know the agent as a mode, as an option, or as both. */
  #announceMode(): void {
    this.#send({ sessionUpdate: "current_mode_update", currentModeId: this.choices.mode });
    this.#send({ sessionUpdate: "config_option_update", configOptions: this.choices.state.configOptions });
  }

  /** It fails only when the editor has gone, which stops the run too. */
  readonly #send = (update: SessionUpdate): void => {
    const { id: sessionId, client } = this.#parts;
    client.notify("session/update", { sessionId, update }).catch(() => {});
  };
}

function usageOf(entries: readonly Entry[]): Usage {
  const calls = entries.flatMap((entry) => ("usage" in entry ? [entry.usage] : []));
  const sum = (count: (usage: Tokens) => number): number => calls.reduce((total, usage) => total + count(usage), 0);
  return {
    totalTokens: sum(totalTokens),
    inputTokens: sum(({ input }) => input),
    outputTokens: sum(({ output }) => output),
    thoughtTokens: sum(({ reasoning }) => reasoning),
    cachedReadTokens: sum(({ cacheRead }) => cacheRead),
    cachedWriteTokens: sum(({ cacheWrite }) => cacheWrite),
  };
}
