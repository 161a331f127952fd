import { isAlias, isMap, isScalar, isSeq, LineCounter, type ParsedNode, parseDocument, type YAMLError } from "yaml";
import { LIMITS } from "../limits.ts";
import { ConfigError, quote } from "../problems.ts";
import { type Located, objectToKey, objectToSize } from "./located.ts";
import { decode, pastingFix, type SourceFile } from "./source.ts";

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
    const excess = objectToSize(depth, ++values);
    if (excess) throw refuse(line, excess);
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
