// What each reader may see of a session. Every transcript, comment, page and log takes its entries from here.
import { isApproval } from "../session/ask.ts";
import {
  commentsIn,
  eventWithout,
  isComment,
  type Quoted,
  type Removal,
  removalOf,
  SUMMARY_DELETED,
} from "../session/comments.ts";
import type { Entry, EventOf } from "../session/events.ts";
import type { CallPart, Delta, Part } from "../session/messages.ts";
import type { Outlined, Restriction } from "../session/privacy.ts";
import { LEFT_OUT, outlineCall, outlineEntry, outlineTitle, withoutDiffs } from "./outline-entry.ts";

export type Reader =
  /** Whoever has the API token or the server's files: the whole record, less the comments that were deleted. */
  | "operator"
  /** The repository's readers, in what we write on GitHub: comments, descriptions, check runs and job summaries. */
  | "thread"
  /** The same people, in a commit, from which nothing can be deleted. */
  | "git"
  /** The same people, following a signed link as the run goes on. */
  | "link"
  /** The same people, in the Action's log, which is as early as a link and as lasting as a commit. */
  | "log";

/** What the redactor leaves of a secret. It masks our own signed links too, which the thread's readers have. */
const MASKED = /(?<!\/sessions\/[\w-]{1,100})\[redacted\]/;

/** An older journal does not say whose a tool was, so any other than these may have been the operator's. */
const OWN_TOOLS =
  /^(?:apply_patch|bash|batch|codesearch|edit|execute|github_(?:read|search)|glob|grep|lsp|merge_base|plan_exit|question|read|report_(?:task|triage|review|duplicates)|skill|structured_?output|task|todowrite|web(?:fetch|search)|write)$/i;

interface RunFacts {
  readonly triage: boolean;
  /** Set when someone with write access wrote what a triage reads. */
  trusted?: boolean;
  prepared?: EventOf<"run.prepared">;
  /** The tree that its change starts from, and whether the workspace has moved from the one that the gate last judged. */
  base?: string;
  changed: boolean;
  /** The position at which the gate last ran. */
  gatedAt: number;
  ended: boolean;
}

interface CallFacts {
  readonly tool: string;
  readonly batch?: CallFacts;
  /** Whether the rules have had their say. */
  judged?: true;
  /** Set when it would have written a file that may not be published. */
  barred?: true;
  /** Set when its result quotes people. */
  quotes?: true;
}

/** A journal as one reader may see it. Its secrets must be masked. Positions, figures and verdicts stay as they are. */
export function viewOf(journal: readonly Entry[], reader: Reader): Entry[] {
  const disclosure = new Disclosure(journal);
  return journal.map((entry) => disclosure.show(entry, reader));
}

/** `viewOf` for a journal that grows. A later entry can change how an earlier one is shown, so learn all that there is first. */
export class Disclosure {
  /** The first thing that the session touched. It lasts, whatever is reset or forked. */
  restriction: Restriction | undefined;
  /** That of the last entry learned. */
  position = 0;
  #run: RunFacts | undefined;
  /** By position. */
  readonly #runs = new Map<number, RunFacts | undefined>();
  /** By position and id. */
  readonly #calls = new Map<string, CallFacts>();
  /** By agent and id, since ids repeat between steps. */
  readonly #latestCalls = new Map<string, CallFacts>();
  readonly #asks = new Map<string, { guards: boolean; posted?: true; answered?: true }>();
  readonly #comments = new Map<string, Quoted>();
  readonly #deletions: { position: number; summarised?: true; removal: Removal }[] = [];

  constructor(journal: readonly Entry[] = []) {
    for (const entry of journal) this.learn(entry);
  }

  /** Takes the journal's entries in order, with their secrets masked. */
  learn(entry: Entry): void {
    this.position = entry.position;
    this.#learnOfRun(entry);
    this.#runs.set(entry.position, this.#run);
    this.#learnOfCall(entry);
    for (const comment of commentsIn(entry)) this.#comments.set(comment.text, comment);
    if (entry.type === "comment.deleted") {
      this.#deletions.push({ position: entry.position, summarised: entry.summarised, removal: removalOf(entry) });
    }
    if (entry.type === "ask.opened") {
      const guards = entry.ask.items.some(({ permission }) => ["read", "external_directory"].includes(permission));
      this.#asks.set(entry.ask.id, { guards });
    }
    if (entry.type === "ask.posted") Object.assign(this.#asks.get(entry.ask) ?? {}, { posted: true });
    if (entry.type === "ask.answered") Object.assign(this.#asks.get(entry.ask) ?? {}, { answered: true });
    this.restriction ??= this.#touchedBy(entry);
  }

  show(entry: Entry, reader: Reader): Entry {
    const kept = this.#withoutDeleted(entry);
    if (reader === "operator") return kept;
    const why = this.#whyOutlined(entry.position, reader);
    const shown = why ? { ...this.#outline(kept, why), outlined: why } : this.#judged(kept, reader);
    return reader === "git" || reader === "log" ? this.#linked(shown) : shown;
  }

  /** Whether output may reach this reader before the journal has it. After a secret, no more of it may. */
  streams(delta: Delta, reader: Reader): boolean {
    if ("text" in delta && MASKED.test(delta.text)) this.restriction ??= "secret";
    return !this.#whyOutlined(this.position, reader);
  }

  /** Whether it is too early to say how an entry is shown. An outline has an ask's call only if a comment comes to have it. */
  isUndecided(entry: Entry, reader: Reader): boolean {
    const ask = entry.type === "ask.opened" ? this.#asks.get(entry.ask.id) : undefined;
    return ask !== undefined && !ask.posted && !ask.answered && this.#whyOutlined(entry.position, reader) !== undefined;
  }

  #whyOutlined(position: number, reader: Reader): Outlined | undefined {
    const run = this.#runs.get(position);
    if (reader === "operator") return undefined;
    if (reader === "git" && run?.triage && !run.trusted) return "stranger";
    if (this.restriction || reader === "git" || reader === "thread") return this.restriction;
    if (run?.prepared?.transcript === "store") return "stored";
    return isPublic(run) && isUngated(run, position) ? "ungated" : undefined;
  }

  #outline(entry: Entry, why: Outlined): Entry {
    const prepared = this.#runs.get(entry.position)?.prepared;
    const ask = entry.type === "ask.opened" ? this.#asks.get(entry.ask.id) : undefined;
    return outlineEntry(entry, {
      why,
      tool: this.#callOf(entry)?.tool,
      asked: Boolean(ask?.posted) || !ask?.answered,
      quoting: prepared !== undefined && why !== "ungated" && why !== "stored",
      older: !prepared?.audience,
    });
  }

  /** A session that is shown in full still holds back a call or a diff until it has been judged. */
  #judged(entry: Entry, reader: Reader): Entry {
    const run = this.#runs.get(entry.position);
    const live = reader === "link" || reader === "log";
    const call = this.#callOf(entry);
    if (call?.barred && entry.type !== "call.denied") return this.#outline(entry, "ungated");
    // A status comment is as early as a link, and GitHub keeps its edits.
    if (reader === "thread" && call && isPublic(run) && isUngated(run, entry.position)) {
      return entry.type === "call.finished" ? { ...entry, title: outlineTitle(call.tool, entry.title) } : entry;
    }
    const judged = <Each extends Part>(part: Each): Each | CallPart => {
      if (part.type !== "call") return part;
      const facts = this.#calls.get(`${entry.position}/${part.id}`);
      return facts?.barred || (live && !facts?.judged) ? outlineCall(part) : part;
    };
    if (entry.type === "step") return { ...entry, parts: entry.parts.map(judged) };
    if (entry.type === "batch.opened") return { ...entry, calls: entry.calls.map(judged) };
    if (entry.type === "call.changed" && live && !call?.judged) return { ...entry, input: LEFT_OUT };
    return live && isUngated(run, entry.position) ? withoutDiffs(entry) : entry;
  }

  #withoutDeleted(entry: Entry): Entry {
    if (entry.type === "comment.deleted") return { ...entry, texts: [] };
    const later = this.#deletions.filter(({ position }) => position > entry.position);
    if (entry.type === "history.summarised" && later.some(({ summarised }) => summarised)) {
      return { ...entry, summary: SUMMARY_DELETED };
    }
    return later.reduce((each, { removal }) => eventWithout(each, removal), entry);
  }

  #linked(entry: Entry): Entry {
    // A batch or a script may pass a thread on in any form.
    if (entry.type === "call.finished" && this.#callOf(entry)?.quotes) return { ...entry, output: LEFT_OUT };
    const noteFor = ({ url }: Quoted): string => `(See ${url || "the thread"} for the text.)`;
    const request = "request" in entry && entry.request && { request: { ...entry.request, seen: undefined } };
    return eventWithout({ ...entry, ...request }, { noteFor, copies: [...this.#comments.values()], requested: true });
  }

  #callOf(entry: Entry): CallFacts | undefined {
    return "call" in entry ? this.#calls.get(`${entry.position}/${entry.call}`) : undefined;
  }

  #learnOfRun(entry: Entry): void {
    if (entry.type === "run.started") {
      const { request, inherits } = entry;
      const triage = request?.intent === "triage" || (request?.intent === "retry" && Boolean(this.#run?.triage));
      const base = inherits && (this.#run?.base ?? "unknown");
      this.#run = { triage, base, changed: Boolean(inherits), gatedAt: 0, ended: false };
    }
    const run = this.#run;
    if (!run) return;
    if (entry.type === "run.prepared") run.prepared = entry;
    if (entry.type === "message" && entry.byWriter) run.trusted = true;
    if (entry.type === "checkpoint") {
      run.base ??= entry.tree;
      run.changed = entry.tree !== run.base;
    }
    if (entry.type === "change.gated") [run.gatedAt, run.changed] = [entry.position, false];
    if (entry.type === "run.ended") run.ended = true;
  }

  #learnOfCall(entry: Entry): void {
    const agent = ("child" in entry && entry.child) || "";
    const known = "call" in entry ? this.#latestCalls.get(`${agent}/${entry.call}`) : undefined;
    for (const { id, tool } of callsIn(entry)) {
      const call: CallFacts = { tool, batch: known };
      this.#latestCalls.set(`${agent}/${id}`, call);
      this.#calls.set(`${entry.position}/${id}`, call);
    }
    if (!known || !("call" in entry)) return;
    this.#calls.set(`${entry.position}/${entry.call}`, known);
    if (entry.type === "call.started" || entry.type === "call.finished") known.judged = true;
    for (let call: CallFacts | undefined = known; call; call = call.batch) {
      if (entry.type === "call.denied" && entry.permission === "edit") call.barred = true;
      if (/^github_(?:read|search)$/i.test(known.tool)) call.quotes = true;
    }
  }

  #touchedBy(entry: Entry): Restriction | undefined {
    if (entry.type === "session.restricted") return entry.touched;
    if (wordsOf(entry, this.#callOf(entry)).some((text) => MASKED.test(text))) return "secret";
    if ((entry.type === "change.gated" || entry.type === "run.started") && entry.withheld?.length) {
      return "withheld-file";
    }
    if (entry.type === "ask.answered" && isApproval(entry) && this.#asks.get(entry.ask)?.guards) return "guarded-file";
    const tool = entry.type === "call.started" && this.#callOf(entry)?.tool;
    const prepared = this.#run?.prepared;
    return tool && prepared && !prepared.audience && !OWN_TOOLS.test(tool) ? "mcp" : undefined;
  }
}

/** An older journal does not say, and may be. A run that is not prepared has nothing of the model's yet. */
function isPublic(run: RunFacts | undefined): boolean {
  return run?.prepared !== undefined && run.prepared.audience !== "private";
}

/** A run that ends with no change leaves the gate nothing to judge. */
function isUngated(run: RunFacts | undefined, position: number): boolean {
  return run?.prepared !== undefined && position > run.gatedAt && (!run.ended || run.changed);
}

function callsIn(entry: Entry): readonly CallPart[] {
  if (entry.type === "step") return entry.parts.filter((part) => part.type === "call");
  if (entry.type === "message") return entry.inserts?.map(({ call }) => call) ?? [];
  return entry.type === "batch.opened" ? entry.calls : [];
}

/** What the model, a program or the operator put in an entry. What people wrote on GitHub is there for all to read. */
function wordsOf(entry: Entry, call: CallFacts | undefined): string[] {
  switch (entry.type) {
    case "step":
      return entry.parts.map((part) => (part.type === "call" ? part.input : part.text));
    case "call.finished":
      return call?.quotes && call.tool.startsWith("github_") ? [] : [entry.output];
    case "run.started":
    case "message":
      return entry.request && !isComment(entry.request) ? [entry.request.text] : [];
    case "ask.opened":
    case "batch.opened":
    case "call.changed":
    case "checkpoint":
    case "setup.finished":
    case "tree.verified":
      return [JSON.stringify(entry)];
    default:
      return [];
  }
}
