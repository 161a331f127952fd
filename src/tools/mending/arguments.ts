import { parseJson } from "../../session/json.ts";

/** As much of a JSON schema as says what a value should be. An extension's may be malformed anywhere. */
export interface Schema {
  readonly type?: string | readonly string[];
  readonly anyOf?: readonly Schema[];
  readonly enum?: readonly unknown[];
  readonly items?: Schema;
  readonly properties?: Readonly<Record<string, Schema>>;
  readonly required?: readonly string[];
}

/** What other agents call our parameters, in the spelling of `plain`. */
const SYNONYMS = new Map([
  ["filePath", ["path", "file", "filename"]],
  ["oldString", ["oldstr", "oldtext"]],
  ["newString", ["newstr", "newtext"]],
  ["content", ["contents", "filetext"]],
  ["command", ["cmd"]],
  ["workdir", ["cwd"]],
  ["timeout", ["timeoutms"]],
  ["patchText", ["patch", "input"]],
]);
const ENVELOPES = ["arguments", "parameters", "args", "input"];
const STRING_OR_LAST_COMMA = /"[^"\\]*(?:\\.[^"\\]*)*"?|,(?=\s*[}\]])/gs;
const MAX_DEPTH = 20;

/** A name without its case and separators. */
export function plain(name: string): string {
  return name.toLowerCase().replaceAll(/[\s_-]/g, "");
}

/** Reads JSON that has slips of no consequence. It never supplies a missing end, which could be the end of anything. */
export function readArguments(written: string): unknown {
  const text = written.trim().replace(/^```(?:json)?\n(.*)\n```$/s, "$1");
  const half = text.slice(0, text.length / 2);
  // Servers open with `{}` before the first piece, or send the whole again after the last.
  const once = text === half + half ? half : text.replace(/^\{\}(?=\{)/, "");
  const value = parseJson(written) ?? parseJson(once.replaceAll(STRING_OR_LAST_COMMA, tidied));
  return typeof value === "string" ? (parseJson(value) ?? value) : value;
}

function tidied(token: string): string {
  return token === "," ? "" : token.replaceAll(/[\n\r\t]/g, (character) => JSON.stringify(character).slice(1, -1));
}

/** The arguments with the names and types that the schema asks for. What has no clear meaning stays, to be refused. */
export function fitArguments(value: unknown, schema: Schema, written: string): unknown {
  const [only, ...others] = isObject(value) ? Object.entries(value) : [];
  const isEnvelope = only && others.length === 0 && ENVELOPES.includes(only[0]) && !schema.properties?.[only[0]];
  const inner = isEnvelope && (typeof only[1] === "string" ? parseJson(only[1]) : only[1]);
  return conformed(isObject(inner) ? inner : value, schema, { written: squeezed(written), depth: 0 });
}

interface Place {
  /** The whole of the arguments, without white space. */
  readonly written: string;
  readonly depth: number;
  readonly name?: string;
}

function conformed(given: unknown, declared: Schema | undefined, place: Place): unknown {
  const schema = soleChoice(declared);
  if (!schema || given === null || place.depth > MAX_DEPTH) return given;
  const value = converted(given, schema, place);
  const within = { written: place.written, depth: place.depth + 1 };
  if (Array.isArray(value)) return value.map((item) => conformed(item, schema.items, within));
  if (typeof value === "string" && Array.isArray(schema.enum) && !schema.enum.includes(value)) {
    return schema.enum.find((choice) => typeof choice === "string" && plain(choice) === plain(value)) ?? value;
  }
  if (!isObject(value) || !isObject(schema.properties)) return value;

  const properties = new Map(Object.entries(schema.properties));
  const missing = [...properties.keys()].filter((name) => !Object.hasOwn(value, name));
  const strays = Object.keys(value).filter((key) => !properties.has(key));
  const renamed = new Map(
    missing.flatMap((name) => {
      const meant = strays.filter((key) => plain(key) === plain(name) || SYNONYMS.get(name)?.includes(plain(key)));
      return meant.length === 1 ? [[meant[0], name] as const] : [];
    }),
  );
  return Object.fromEntries(
    Object.entries(value).map(([key, field]) => {
      const name = renamed.get(key) ?? key;
      return [name, conformed(field, properties.get(name), { ...within, name })];
    }),
  );
}

/** Where a value may have several types, any of them may be the one meant. Only `null` is no rival. */
function soleChoice(schema: Schema | undefined): Schema | undefined {
  if (!isObject(schema)) return undefined;
  const choices = Array.isArray(schema.anyOf)
    ? schema.anyOf
    : [schema.type].flat().map((type) => ({ ...schema, type }));
  const [choice, rival] = choices.filter((each) => each?.type !== "null");
  return rival ? undefined : choice;
}

function converted(value: unknown, { type, items }: Schema, { written, name }: Place): unknown {
  if (type === "string") return typeof value === "string" ? value : (asText(value, written, name) ?? value);
  if (typeof value !== "string") return type === "array" && !Array.isArray(value) ? [value] : value;
  const text = value.trim();
  if (type && /^(|null|none|undefined)$/i.test(text)) return undefined;
  if (type === "boolean") return /^(true|false)$/i.test(text) ? text.toLowerCase() === "true" : value;
  // A longer number would lose digits.
  if (type === "integer" || type === "number") return /^-?\d{1,15}(\.\d+)?$/.test(text) ? Number(text) : value;
  if (type !== "array" && type !== "object") return value;
  const parsed = readArguments(text);
  if (typeof parsed === "object" && parsed !== null) return type === "array" ? [parsed].flat() : parsed;
  return items?.type === "string" && !text.startsWith("[") ? [value] : value;
}

/** Some servers parse whatever looks like JSON. It can be text again if parsing lost nothing, as it does of `1.10`. */
function asText(value: unknown, written: string, name: string | undefined): string | undefined {
  const json = squeezed(JSON.stringify(value));
  if (!name || ![",", "}"].some((end) => written.includes(`"${name}":${json}${end}`))) return undefined;
  if (typeof value !== "object") return json;
  return name === "content" && isObject(value) ? `${JSON.stringify(value, null, 2)}\n` : undefined;
}

function squeezed(text: string): string {
  return text.replaceAll(/\s/g, "");
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
