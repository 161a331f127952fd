import { randomBytes } from "node:crypto";
import { MAX_CALLS } from "../model/reply.ts";
import { parseJson } from "../session/json.ts";
import type { CallPart, Message } from "../session/messages.ts";

/** What a reply's text amounts to: calls, something that may be meant as one, or only words. */
export type Written = { readonly calls: readonly CallPart[] } | "unclear" | undefined;

type Call = Pick<CallPart, "tool" | "input">;

/** The tags that only enclose calls. Models often leave one of a pair out. */
const WRAPPER =
  /\s*(?:<\/?(?:\w+:)?(?:tool_calls?|function_calls?|tools)>|<\|(?:tool_calls_section_(?:begin|end)|python_tag)\|>|\[TOOL_CALLS\])/y;
const DSML = /(?<=<\/?)[|｜]{1,2}DSML[|｜]{1,2}/g;

/** Each model family's own notation, which reaches us when the server has no parser for it. */
const NOTATIONS: readonly { readonly call: RegExp; readonly parameter?: RegExp }[] = [
  {
    call: /\s*<function=([\w.-]+)>(.*?)<\/function>/sy,
    parameter: /\s*<parameter=([\w-]+)>\n?(.*?)\n?<\/parameter>(?=\s*(?:<parameter=|$))/sy,
  },
  {
    call: /\s*<invoke name="([\w.-]+)">(.*?)<\/invoke>/sy,
    parameter: /\s*<parameter name="([\w-]+)"[^<>]{0,40}>(.*?)<\/parameter>(?=\s*(?:<parameter |$))/sy,
  },
  {
    call: /(?<=<tool_call>)\s*([\w.-]+)(?![\w.-])(.*?)<\/tool_call>/sy,
    parameter: /\s*<arg_key>([\w-]+)<\/arg_key>\s*<arg_value>(.*?)<\/arg_value>(?=\s*(?:<arg_key>|$))/sy,
  },
  { call: /\s*<\|tool_call_begin\|>\s*([\w.:-]+)\s*<\|tool_call_argument_begin\|>(.*?)<\|tool_call_end\|>/sy },
  { call: /(?<=\[TOOL_CALLS\])([\w.-]+)(?:\[ARGS\])?(\{.*?)(?=\[TOOL_CALLS\]|$)/sy },
];
const AS_JSON = /\s*([[{].*?)(?=<\/(?:tool_calls?|function_calls?|tools)>|$)/sy;

const MARKUP =
  /<(?:\w+:)?(?:tool_calls?|function_calls?)>|<function=|<invoke name=|<[|｜]{1,2}(?:DSML|tool[_▁]call|python_tag)|<\|(?:start|channel)\|>[^\n]{0,60}to=|\[TOOL_CALLS\]|\*\*\* Begin Patch/;
const STARTS_LINE = new RegExp(`^ {0,3}(?:${MARKUP.source})`, "m");
const ENDS_CALL = /(?:<\/[^<>\s]{0,20}(?:calls?|function|invoke)>|[|｜]>|\})$/;
const FENCED = /^[ \t]*(`{3,}|~{3,})(?![`~])[^\n]*$.*?(?:^[ \t]*\1[`~]*[ \t]*$|(?!.))/gms;

/**
 * Reads the calls that a model wrote as text. They count only when the reply is nothing else, and is no copy of
 * something that it has read: beside other words, a call may be a quotation.
 */
export function writtenCalls(text: string, isTool: (name: string) => boolean, history: readonly Message[]): Written {
  const calls = parseCalls(text.replaceAll(DSML, ""));
  // Without markup around it, JSON is a call only if it names a tool.
  if (calls && (MARKUP.test(text) || calls.every(({ tool }) => isTool(tool)))) {
    if (calls.length > MAX_CALLS || isCopied(text, history)) return "unclear";
    return { calls: calls.map((call) => ({ type: "call", id: `call_${randomBytes(12).toString("hex")}`, ...call })) };
  }
  const [, fenced = ""] = /^```\w*\n(.*)\n```$/s.exec(text) ?? [];
  if (parseCalls(fenced)?.every(({ tool }) => isTool(tool))) return "unclear";

  const prose = text.replaceAll(FENCED, "").replaceAll(/^ {0,3}>.*|(?<!`)(`{1,8})[^`\n]+\1/gm, "");
  const [, name = ""] = /^\{\s*"name":\s*"([\w.-]+)",\s*"(?:arguments|parameters)":/m.exec(prose) ?? [];
  const trails = MARKUP.test(prose) && ENDS_CALL.test(prose.trimEnd().slice(-40));
  return STARTS_LINE.test(prose) || trails || isTool(name) ? "unclear" : undefined;
}

/** Gives nothing unless every character belongs to a call. */
function parseCalls(text: string): Call[] | undefined {
  const reader = readerOf(text);
  const calls: Call[] = [];
  while (!reader.ended()) {
    if (reader.take(WRAPPER)) continue;
    const next = nextCalls(reader);
    if (!next) return undefined;
    for (const call of next) calls.push(call);
  }
  return calls.length > 0 ? calls : undefined;
}

function nextCalls(reader: Reader): Call[] | undefined {
  for (const { call, parameter } of NOTATIONS) {
    const [, tool, body = ""] = reader.take(call) ?? [];
    if (!tool) continue;
    const input = (parameter && parameters(body, parameter)) ?? parseJson(body);
    return isObject(input) ? [{ tool, input: JSON.stringify(input) }] : undefined;
  }
  const calls = [parseJson(reader.take(AS_JSON)?.[1] ?? "")].flat().map(fromJson);
  return calls.every((call) => call !== undefined) ? calls : undefined;
}

/** Every value is a string here. The tool's schema says later which are numbers or lists. */
function parameters(body: string, parameter: RegExp): object | undefined {
  const reader = readerOf(body);
  const found: [string, string][] = [];
  while (!reader.ended()) {
    const [, name, value = ""] = reader.take(parameter) ?? [];
    if (!name) return undefined;
    found.push([name, value]);
  }
  return Object.fromEntries(found);
}

function fromJson(value: unknown): Call | undefined {
  const { name, arguments: given, parameters, type: _type, id: _id, ...others } = Object(value);
  const input = given ?? parameters;
  if (typeof name !== "string" || input === undefined || Object.keys(others).length > 0) return undefined;
  return { tool: name, input: typeof input === "string" ? input : JSON.stringify(input) };
}

/** Line by line, since a file is read with its lines numbered. */
function isCopied(text: string, history: readonly Message[]): boolean {
  const lines = [...new Set(text.split("\n").map((line) => line.trim()))];
  return history.some((message) => {
    if (message.role === "assistant") return false;
    const read = message.role === "user" ? message.text : message.result.output;
    return lines.every((line) => read.includes(line));
  });
}

function isObject(value: unknown): boolean {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

interface Reader {
  ended(): boolean;
  /** Moves past a match of a sticky pattern. */
  take(pattern: RegExp): RegExpExecArray | undefined;
}

function readerOf(whole: string): Reader {
  const text = whole.trimEnd();
  let at = 0;
  return {
    ended: () => at >= text.length,
    take(pattern) {
      pattern.lastIndex = at;
      const match = pattern.exec(text) ?? undefined;
      if (match) at = pattern.lastIndex;
      return match;
    },
  };
}
