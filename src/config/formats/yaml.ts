import { isAlias, isMap, isScalar, isSeq, LineCounter, type ParsedNode, parseDocument, type YAMLError } from "yaml";
import { ConfigError, quote } from "../problems.ts";

export const LIMITS = {
  bytes: 128 * 1024,
  aliases: 100,
  depth: 20,
  values: 20_000,
  references: 100,
  insertedBytes: 1024 * 1024,
  frontMatterBytes: 16 * 1024,
  definitions: 500,
  tools: 200,
  paths: 100,
  instructionFiles: 100,
  instructionBytes: 256 * 1024,
  warnings: 20,
} as const;

export interface SourceFile {
  readonly path: string;
  readonly bytes: Uint8Array;
}

/** A value, and where each part of it was written. */
export interface Located {
  readonly value: unknown;
  /** The text before its references were filled in, which is what a message may show. */
  readonly written?: string;
  /** For a map's entry, the line of its key. */
  readonly line: number;
  /** Entries or items in written order, which an object would lose for keys that look like numbers. */
  readonly children: ReadonlyMap<string, Located>;
}

export function isMapping({ value }: Located): boolean {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The same map or list, with other contents. */
export function withChildren(node: Located, entries: readonly (readonly [string, Located])[]): Located {
  const values = entries.map(([key, { value }]) => [key, value] as const);
  const value = Array.isArray(node.value) ? values.map(([, item]) => item) : Object.fromEntries(values);
  return { value, line: node.line, children: new Map(entries) };
}

/** Repeated keys are looked for below, because the library's own search is quadratic. */
export const PLAIN_DATA = {
  schema: "core",
  resolveKnownTags: false,
  stringKeys: true,
  uniqueKeys: false,
  prettyErrors: false,
} as const;

const QUOTE_IT = "Put quotes around a key or value that starts with *, @ or !, or that contains a colon and a space.";
const MENTION_FIX = 'A value cannot start with @ unless it is in quotes. Write "@name".';
const FIXES: Partial<Record<YAMLError["code"], string>> = {
  TAB_AS_INDENT: "Indent with spaces.",
  BAD_INDENT: "Line up the keys of each level, and close every bracket.",
  MISSING_CHAR: "Close every quote and bracket, and write each setting as key: value.",
  MULTIPLE_DOCS: "Remove this --- line.",
  RESOURCE_EXHAUSTION: `Nest at most ${LIMITS.depth} levels deep.`,
};

/** Throws a `ConfigError` for a file that is not YAML, or is past a limit. */
export function parseYaml(file: SourceFile): Located {
  const lineCounter = new LineCounter();
  const lineAt = (offset: number): number => lineCounter.linePos(offset).line;
  const refuse = (line: number, message: string): ConfigError => new ConfigError([{ file: file.path, line, message }]);
  const text = decode(file);
  const document = parseDocument(text, { ...PLAIN_DATA, lineCounter });

  // Later errors mostly follow from the first. A warning, such as an unknown tag, means that text was dropped.
  const error = document.errors[0] ?? document.warnings[0];
  if (error) {
    const line = lineAt(error.pos[0]);
    const written = text.split("\n")[line - 1] ?? "";
    const mention = text[error.pos[0]] === "@" ? MENTION_FIX : undefined;
    const fix = pastingFix(written) ?? mention ?? FIXES[error.code] ?? `Check the indentation. ${QUOTE_IT}`;
    throw refuse(line, `This is not valid YAML: ${quote(written.trim())}. ${fix}`);
  }

  let aliases = 0;
  let values = 0;

  function locate(node: ParsedNode | null, line: number, depth: number): Located {
    if (depth > LIMITS.depth) throw refuse(line, `Values nest more than ${LIMITS.depth} levels deep. Flatten them.`);
    if (++values > LIMITS.values) throw refuse(line, `The file has more than ${LIMITS.values} values. Remove some.`);
    // YAML would read `! test -f a` as a tag and a command that means the opposite.
    if (node?.tag === "!") throw refuse(line, `A leading ! is read as a tag. ${QUOTE_IT}`);
    const children = new Map<string, Located>();
    if (isAlias(node)) {
      if (++aliases > LIMITS.aliases) {
        throw refuse(line, `Aliases are used more than ${LIMITS.aliases} times. Write the values out.`);
      }
      const target = node.resolve(document);
      if (!target) throw refuse(line, `${quote(`*${node.source}`)} is read as an alias with no anchor. ${QUOTE_IT}`);
      return locate(target as ParsedNode, line, depth);
    }
    if (isSeq(node)) {
      for (const item of node.items) children.set(`${children.size}`, locate(item, lineAt(item.range[0]), depth + 1));
      return { value: [...children.values()].map((child) => child.value), line, children };
    }
    if (isMap(node)) {
      for (const { key, value } of node.items) {
        const name = String(isScalar(key) ? key.value : key);
        const keyLine = lineAt(key.range[0]);
        const objection = objectToKey(name, children.get(name));
        if (objection) throw refuse(keyLine, objection);
        children.set(name, locate(value, keyLine, depth + 1));
      }
      return { value: Object.fromEntries([...children].map(([name, child]) => [name, child.value])), line, children };
    }
    return { value: node?.value ?? null, line, children };
  }

  return locate(document.contents, lineAt(document.contents?.range[0] ?? 0), 0);
}

export function objectToKey(name: string, earlier: Located | undefined): string | undefined {
  if (earlier) return `${quote(name)} is already set on line ${earlier.line}. Join the two, or remove one.`;
  if (name === "<<") return "A merge key (<<) leaves the order of rules unclear. Write the entries out.";
  if (name === "__proto__") return "__proto__ cannot be a key. Rename it.";
  const fix = pastingFix(name);
  return fix && `${quote(name)} is not what it looks like. ${fix}`;
}

/** Text pasted from a page brings characters that look right. In a pattern they would keep a deny from matching. */
export function pastingFix(text: string): string | undefined {
  if (/[\u00a0\u200b\u202f\u3000]/.test(text)) return "It has a no-break or invisible space. Type plain spaces.";
  if (/^\s*[“”‘’]/.test(text)) return "Replace the curly quotes with straight ones.";
  return text.startsWith("```") ? "Remove the Markdown fence around the settings." : undefined;
}

export function decode({ path, bytes }: SourceFile): string {
  if (bytes.length > LIMITS.bytes) {
    const message = `The file is larger than ${LIMITS.bytes / 1024} KiB. Shorten it, or move a part to another file.`;
    throw new ConfigError([{ file: path, line: 1, message }]);
  }
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes).replace(/\r\n?/g, "\n");
  } catch (cause) {
    throw new ConfigError([{ file: path, line: 1, message: "The file is not UTF-8. Save it as UTF-8." }], { cause });
  }
}
