// Where people's comments stand in a journal, and how they are taken out of it.
import type { EventOf, SessionEvent } from "./events.ts";
import type { Message } from "./messages.ts";
import type { Request } from "./request.ts";

export const DELETED = "(This comment was deleted.)";
export const SUMMARY_DELETED = "(The summary was dropped, since it may repeat a comment that was deleted.)";

/** A shorter text could stand anywhere by chance, so it is a copy only where one of our sentences quotes it. */
const MIN_COPY_CHARS = 24;
/** How those sentences end: see `describeRefusal`, `askPeople` and the publish gate. */
const LEAD_INS = /(?:denied it, saying|replied|Denied by [^:\n]{1,100}): /g;

/** `element` escapes these tags in what it quotes. A tool's output may be cut short of the closing one. */
const ELEMENT = /(<(comment|issue|pull-request) [^>\n]{0,5000}>\n)([\s\S]*?)(\n<\/\2>|$)/g;
const REQUEST = /(<request(?: [^>\n]*)?>\n)[\s\S]*(\n<\/request>)/;

/** The fields that hold free text. The others hold names, paths, hashes and what providers have signed. */
const PROSE: ReadonlySet<string> = new Set(
  "text asked input output title summary reason description command subject content commit".split(" "),
);

export interface Quoted {
  /** Absent for a description, and for a comment in an older journal. */
  readonly url?: string;
  readonly text: string;
}

/** Says what takes the place of people's words. */
export interface Removal {
  /** Gives nothing for one that stays. */
  noteFor(quoted: Quoted): string | undefined;
  /** Those to take out also where a tool or the model repeats them word for word. */
  readonly copies: readonly Quoted[];
  /** Whether they may be requests. */
  readonly requested?: true;
}

/** What a comment's address ends in. It outlasts the renaming of a repository. */
export function anchorOf(url: string | undefined): string | undefined {
  return url?.split("#")[1];
}

/** Whether someone typed its text on GitHub. */
export function isComment({ origin, step }: Request): boolean {
  return origin.kind !== "api" && !step;
}

/** The comments whose words an event holds. */
export function commentsIn(event: SessionEvent): Quoted[] {
  const request = "request" in event && event.request && isComment(event.request) ? event.request : undefined;
  const own = request ? [request.text, event.type === "ask.answered" ? event.text : undefined] : [];
  // A file or a web page may hold anything that looks like a quotation.
  const quoting = isBriefing(event) ? event.text : isThreadResult(event) ? event.output : "";
  const quoted = [...quoting.matchAll(ELEMENT)].filter(([, opening]) => /^<comment by="(?!you")/.test(opening ?? ""));
  return [
    ...own.map((text = "") => ({ url: request?.origin.url, text: text.trim() })),
    ...quoted.map(([, opening = "", , text = ""]) => ({ url: urlIn(opening), text })),
  ].filter(({ text }) => text !== "" && text !== DELETED);
}

export function removalOf({ url, texts, requested }: EventOf<"comment.deleted">): Removal {
  const isIt = (quoted: Quoted): boolean =>
    quoted.url ? url !== undefined && anchorOf(quoted.url) === anchorOf(url) : texts.includes(quoted.text);
  const copies = texts.map((text) => ({ url, text }));
  return { noteFor: (quoted) => (isIt(quoted) ? DELETED : undefined), copies, requested };
}

/** The event without the words that `removal` takes out. */
export function eventWithout<Event extends SessionEvent>(event: Event, removal: Removal): Event {
  const request = "request" in event ? event.request : undefined;
  const note = isBriefing(event) ? noteForBriefing(event, removal) : request && noteForRequest(request, removal);
  const own = request && { request: requestWithout(request, removal) };
  if (event.type === "ask.answered") return note ? { ...event, ...own, text: event.text && note } : event;
  if (!isBriefing(event)) return { ...withoutCopies(event, removal), ...own };
  // Anyone can repeat a maintainer's words in a comment and delete that, so a briefing loses no mere copy.
  const text = briefingWithout(event.text, note, removal);
  const inserts = event.inserts?.map(({ at, call }) => {
    const before = event.text.slice(0, at);
    const isWithin = note && !REQUEST.test(before);
    return {
      at: isWithin ? text.lastIndexOf("\n</request>") : briefingWithout(before, note, removal).length,
      call: note ? withoutCopies(call, removal) : call,
    };
  });
  return { ...event, ...own, ...(note && { asked: note }), ...(inserts && { inserts }), text };
}

export function requestWithout(request: Request, removal: Removal): Request {
  return { ...request, text: (request.text && noteForRequest(request, removal)) ?? request.text };
}

/** The same for a message of the model's history. `origin` is the event behind a user's. */
export function messageWithout(message: Message, origin: EventOf<"message"> | undefined, removal: Removal): Message {
  if (message.role !== "user" || !origin || !isBriefing(origin)) return withoutCopies(message, removal);
  const text = briefingWithout(message.text, noteForBriefing(origin, removal), removal);
  return text === message.text ? message : { ...message, text };
}

/** Gives the same object where there is nothing to take out. */
export function withoutCopies<Value>(value: Value, removal: Removal, key = ""): Value {
  if (typeof value === "string") return (PROSE.has(key) ? textWithout(value, key, removal) : value) as Value;
  if (typeof value !== "object" || value === null || key === "request" || key === "provider") return value;
  const before = Object.entries(value);
  const after = before.map(([name, field]) => [name, withoutCopies(field, removal, name)] as const);
  if (after.every(([, field], index) => field === before[index]?.[1])) return value;
  return (Array.isArray(value) ? after.map(([, field]) => field) : Object.fromEntries(after)) as Value;
}

function textWithout(text: string, key: string, removal: Removal): string {
  if (key === "commit" && /^[0-9a-f]+$/.test(text)) return text;
  let result = key === "output" || key === "text" ? elementsWithout(text, removal) : text;
  const quotes = result.search(LEAD_INS) >= 0;
  for (const copy of removal.copies) {
    // A command's arguments reach its template without its name.
    for (const words of [copy.text, copy.text.replace(/^\S+\s+/, "")]) {
      const spelt = key === "input" ? JSON.stringify(words).slice(1, -1) : words;
      if (words.length >= MIN_COPY_CHARS) result = result.replaceAll(spelt, () => removal.noteFor(copy) ?? spelt);
    }
    if (!quotes) continue;
    for (const leadIn of new Set(result.match(LEAD_INS))) {
      result = result.replaceAll(leadIn + copy.text, () => leadIn + (removal.noteFor(copy) ?? copy.text));
    }
  }
  return result;
}

function briefingWithout(text: string, request: string | undefined, removal: Removal): string {
  const rest = elementsWithout(text, removal);
  return request ? rest.replace(REQUEST, (_, opening, closing) => opening + request + closing) : rest;
}

function elementsWithout(text: string, removal: Removal): string {
  return text.replace(ELEMENT, (whole, opening: string, _, words: string, closing: string) => {
    const note = / by="(?!you")/.test(opening) && removal.noteFor({ url: urlIn(opening), text: words });
    return note ? opening + note + closing : whole;
  });
}

function noteForBriefing({ request, asked }: EventOf<"message">, removal: Removal): string | undefined {
  const own = request && noteForRequest(request, removal);
  if (own || !removal.requested || (request && request.intent !== "retry")) return own;
  const repeated = removal.copies.find(({ text }) => asked?.includes(text));
  return repeated && removal.noteFor(repeated);
}

function noteForRequest(request: Request, removal: Removal): string | undefined {
  return isComment(request) ? removal.noteFor({ url: request.origin.url, text: request.text }) : undefined;
}

function urlIn(opening: string): string | undefined {
  return / url="([^"\\]+)"/.exec(opening)?.[1];
}

/** Whether it is a message in which we put a request, or a thread, to the model. */
function isBriefing(event: SessionEvent): event is EventOf<"message"> {
  return event.type === "message" && !event.synthetic && (!("child" in event && event.child) || !!event.request);
}

function isThreadResult(event: SessionEvent): event is EventOf<"call.finished"> {
  return event.type === "call.finished" && !event.metadata && /^#\d+$/.test(event.title);
}
