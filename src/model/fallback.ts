import type { Reply } from "../session/messages.ts";
import { type Model, ModelError, type Prompt } from "./model.ts";

/** A provider counts as down after this many passing faults in a row, or when it asks for a longer wait than this. */
const FAILURES = 3;
const LONGEST_WAIT_MS = 60_000;

interface Fallbacks {
  /** In the operator's order. */
  readonly ids: readonly string[];
  open(id: string): Promise<Model>;
  notice(text: string): Promise<void>;
}

/** A model that hands over to the first other one that answers when it stays down, and stays with that one. */
export function withFallbacks(first: Model, { ids, open, notice }: Fallbacks): Model {
  const line = [...new Set([first.id, ...ids])];
  if (line.length === 1) return first;
  let current = first;
  let failures = 0;

  async function ask(model: Model, ...[prompt, stream]: Parameters<Model["reply"]>): Promise<Reply> {
    const reply = await model.reply(model.id === first.id ? prompt : forAnother(prompt), stream);
    return { ...reply, model: model.id };
  }

  async function handOver(down: Model, next: Model, { message }: ModelError): Promise<void> {
    // Agents that work side by side share a model, and find it down together.
    if (current !== down) return;
    [current, failures] = [next, 0];
    await notice(`The model ${down.id} stayed down, so ${next.id} took over. ${message}`);
  }

  async function askOthers(down: Model, error: ModelError, ...call: Parameters<Model["reply"]>): Promise<Reply> {
    for (const id of line.filter((other) => other !== down.id)) {
      const next = await open(id).catch(() => undefined);
      if (!next) continue;
      const answer = await ask(next, ...call).catch(asModelError);
      if (answer instanceof ModelError && answer.kind !== "overflow") continue;
      await handOver(down, next, error);
      // It is up, but has a smaller window. The caller shortens the history and comes back.
      if (answer instanceof ModelError) throw answer;
      return answer;
    }
    throw error;
  }

  return {
    get id(): string {
      return current.id;
    },
    // The prompt and the tools were chosen for this family, and stay fixed.
    family: first.family,
    get contextWindow(): number | undefined {
      return current.contextWindow;
    },
    get maxOutput(): number {
      return current.maxOutput;
    },
    surelyFits: (tokens) => current.surelyFits(tokens),
    hasPrice: () => current.hasPrice?.() ?? false,
    async reply(prompt, stream) {
      const model = current;
      const answer = await ask(model, prompt, stream).catch(asModelError);
      if (!(answer instanceof ModelError)) {
        failures = 0;
        return answer;
      }
      if (answer.kind !== "transient") throw answer;
      failures += 1;
      if (failures < FAILURES && (answer.retryAfterMs ?? 0) <= LONGEST_WAIT_MS) throw answer;
      return askOthers(model, answer, prompt, stream);
    },
  };
}

/** Headers may hold the first provider's key, and its options and variant may be refused elsewhere. */
function forAnother(prompt: Prompt): Prompt {
  return { ...prompt, headers: undefined, tuning: undefined };
}

function asModelError(error: unknown): ModelError {
  if (error instanceof ModelError) return error;
  throw error;
}
