// The package's `countersign/client`. It needs only `fetch`.
import type { Entry } from "../session/events.ts";
import { type EventOptions, followEvents } from "./events.ts";
import { type Call, type ClientOptions, send } from "./http.ts";
import type * as Shapes from "./shapes.ts";

export type { Entry } from "../session/events.ts";
export type { Delta } from "../session/messages.ts";
export type { EventOptions } from "./events.ts";
export { ApiError, type ClientOptions } from "./http.ts";
export type {
  Accepted,
  Answer,
  Child,
  Diff,
  ForkPoint,
  Message,
  MessagePage,
  PendingAsk,
  Prompt,
  RunSummary,
  SessionDetail,
  SessionPage,
  SessionSummary,
  Todo,
} from "./shapes.ts";

export interface WriteOptions {
  /** A request that repeats a key is carried out once. */
  readonly idempotencyKey?: string;
}

/** A refusal rejects with `ApiError`. A write resolves once it is stored, before a worker acts on it. */
export interface Client {
  /** Newest first. */
  sessions(query?: { limit?: number; cursor?: string }): Promise<Shapes.SessionPage>;
  session(id: string): Promise<Shapes.SessionDetail>;
  /** The primary agent's, or those of the subagent that `child` names. */
  messages(id: string, query?: { after?: number; limit?: number; child?: string }): Promise<Shapes.MessagePage>;
  children(id: string): Promise<Shapes.Child[]>;
  todos(id: string): Promise<Shapes.Todo[]>;
  /** What each step changed, in one run or in all. */
  diffs(id: string, query?: { run?: string }): Promise<Shapes.Diff[]>;
  /** The asks and questions that wait for an answer. */
  asks(id: string): Promise<Shapes.PendingAsk[]>;
  /** The journal, then each new entry. It reconnects by itself, and misses and repeats nothing. */
  events(id: string, options?: EventOptions): AsyncIterable<Entry>;
  prompt(id: string, prompt: Shapes.Prompt, options?: WriteOptions): Promise<Shapes.Accepted>;
  answer(id: string, ask: string, answer: Shapes.Answer, options?: WriteOptions): Promise<Shapes.Accepted>;
  abort(id: string, options?: WriteOptions): Promise<Shapes.Accepted>;
  compact(id: string, options?: WriteOptions): Promise<Shapes.Accepted>;
  revert(id: string, options?: WriteOptions): Promise<Shapes.Accepted>;
  unrevert(id: string, options?: WriteOptions): Promise<Shapes.Accepted>;
  /** Resolves to the new session. */
  fork(id: string, point?: Shapes.ForkPoint, options?: WriteOptions): Promise<Shapes.SessionDetail>;
}

export function createClient(client: ClientOptions): Client {
  const call = async <Result>(path: string[], details?: Call): Promise<Result> =>
    (await send(client, ["sessions", ...path], details)).json() as Promise<Result>;
  const list = async <Item>(id: string, name: string, query?: Call["query"]): Promise<Item[]> =>
    (await call<Record<string, Item[]>>([id, name], { query }))[name] as Item[];
  const write = <Result>(path: string[], body: object, { idempotencyKey }: WriteOptions = {}): Promise<Result> =>
    call(path, { body, headers: idempotencyKey === undefined ? {} : { "idempotency-key": idempotencyKey } });

  return {
    sessions: (query) => call([], { query }),
    session: (id) => call([id]),
    messages: (id, query) => call([id, "messages"], { query }),
    children: (id) => list(id, "children"),
    todos: (id) => list(id, "todos"),
    diffs: (id, query) => list(id, "diffs", query),
    asks: (id) => list(id, "asks"),
    events: (id, options = {}) => followEvents(client, id, options),
    prompt: (id, prompt, options) => write([id, "prompt"], prompt, options),
    answer: (id, ask, answer, options) => write([id, "asks", ask], answer, options),
    abort: (id, options) => write([id, "abort"], {}, options),
    compact: (id, options) => write([id, "compact"], {}, options),
    revert: (id, options) => write([id, "revert"], {}, options),
    unrevert: (id, options) => write([id, "unrevert"], {}, options),
    fork: (id, point = {}, options) => write([id, "fork"], point, options),
  };
}
