import {
  Document,
  isAlias,
  isMap,
  isNode,
  isScalar,
  Pair,
  parseDocument,
  Scalar,
  type ToStringOptions,
  visit,
  YAMLMap,
} from "yaml";
import { compilePolicy } from "../../permission/policy.ts";
import type { Rule } from "../../permission/rule.ts";
import { compileWildcard } from "../../permission/wildcard.ts";
import { withChildren } from "../formats/located.ts";
import { PLAIN_DATA, parseYaml } from "../formats/yaml.ts";
import { REPOSITORY_FILES } from "../load.ts";
import { referencesIn } from "../references.ts";
import { layerFromTree } from "../strict.ts";
import { type Line, linesToAppend, mayOverlap, stillInForce, wouldLiftGuard } from "./precedence.ts";
import { PERMISSIONS } from "./read.ts";

type Grant = Pick<Rule, "permission" | "pattern">;

/** The rules that would make these grants permanent, as a snippet of the file. */
export function renderRules(grants: readonly Grant[]): string {
  const document = new Document();
  for (const grant of grants) {
    put(mapAt(mapAt(rootOf(document), "permission"), grant.permission), { ...grant, action: "allow" });
  }
  return grants.length > 0 ? document.toString(styleOf("")) : "";
}

/**
 * The file with the grants allowed, wherever it or the `inherited` rules before it do not deny them. It comes back
 * untouched when there is nothing to add. Throws a `ConfigError` if the file, or the result, would not load.
 */
export function addRules(
  yamlText: string | undefined,
  grants: readonly Grant[],
  inherited: readonly Rule[] = [],
): string {
  const original = yamlText ?? "";
  const plain = original.replace(/^\uFEFF/, "").replace(/\r\n?/g, "\n");
  let text = plain;
  for (const { permission, pattern } of grants)
    text = addRule(text, { permission, pattern, action: "allow" }, inherited);
  if (text === plain) return original;
  rulesIn(text);
  return (
    (original.startsWith("\uFEFF") ? "\uFEFF" : "") + text.replaceAll("\n", /\r\n?|\n/.exec(original)?.[0] ?? "\n")
  );
}

function addRule(text: string, grant: Line, inherited: readonly Rule[]): string {
  const { permission, pattern } = grant;
  const applies = (rule: Line): boolean => compileWildcard(rule.permission)(permission);
  const asks = (rule: Line): boolean => rule.action === "ask" && mayOverlap(rule.pattern, pattern);
  const written = rulesIn(text).filter(applies);
  const rules = [...inherited.filter(applies), ...written];

  const [widest, ...narrower] = stillInForce(rules, pattern);
  const guarded = PERMISSIONS.includes(permission) ? undefined : "It may be a remote server's tool.";
  const verdict = compilePolicy({ rules, sandboxed: false }).judge({ permission, subject: pattern, guarded });
  if (verdict.action === "allow" && verdict.rule?.source !== "defaults" && widest && ![widest, ...narrower].some(asks))
    return text;
  if (linesToAppend(rules, grant).length === 0) return text;

  const document: Document = parseDocument(text, PLAIN_DATA);
  unshare(document, permission);
  const permissions = mapAt(rootOf(document), "permission");
  const patterns = mapAt(permissions, permission);

  // Keys such as "*" that stand after this permission's own have the last word.
  const laterKeys = permissions.items
    .slice(permissions.items.findIndex(({ value }) => value === patterns) + 1)
    .map(nameOf);
  const later: Line[] = written.filter((rule) => laterKeys.includes(rule.permission));
  let lines = linesToAppend(
    rules.filter((rule) => !later.includes(rule)),
    grant,
  );
  if (later.some(asks) || lines.length === 0) {
    moveToEnd(permissions, permission);
    lines = [...later, ...linesToAppend(rules, grant)];
  } else if (
    patterns.has(pattern) &&
    widest?.permission === permission &&
    widest.pattern === pattern &&
    !narrower.some(asks)
  ) {
    patterns.set(pattern, "allow");
    lines = [];
  }
  for (const line of lines) if (!wouldLiftGuard(line, permission)) put(patterns, line);

  const result = document.toString(styleOf(text));
  const summary = (source: string): string => JSON.stringify(rulesIn(source), ["permission", "pattern", "action"]);
  return summary(result) === summary(text) ? text : result;
}

function rulesIn(text: string): readonly Rule[] {
  const [path] = REPOSITORY_FILES;
  const root = parseYaml({ path, bytes: Buffer.from(text) });
  // A setting with a reference cannot be checked without its sources.
  const plain = [...root.children].filter(([key, node]) => key === "permission" || referencesIn(node).length === 0);
  return layerFromTree(path, plain.length < root.children.size ? withChildren(root, plain) : root, "repository").rules;
}

/** Writes out the aliases through which a change to one permission would change, or break, something else. */
function unshare(document: Document, permission: string): void {
  const section = document.get("permission", true);
  const entry = isMap(section) ? section.get(permission, true) : section;
  const touched = new Set<unknown>([section]);
  if (isNode(entry)) visit(entry, { Node: (_, node) => void touched.add(node) });
  visit(document, {
    Alias(_, alias) {
      const target = alias.resolve(document);
      if (!target || !(touched.has(alias) || touched.has(target) || isAlias(section))) return undefined;
      const { comment, commentBefore, spaceBefore } = alias;
      const copy = Object.assign(target.clone() as typeof target, { comment, commentBefore, spaceBefore });
      visit(copy, { Value: (_, node) => void Object.assign(node, { anchor: undefined }) });
      return copy;
    },
  });
}

function rootOf(document: Document): YAMLMap {
  const root = asMap(document.contents);
  document.contents = root;
  return root;
}

function mapAt(parent: YAMLMap, key: string): YAMLMap {
  const map = asMap(parent.get(key, true));
  parent.set(key, map);
  return map;
}

/** A value in its long form: nothing is an empty map, and a lone word is `{ "*": word }`. */
function asMap(node: unknown): YAMLMap {
  if (isMap(node)) return node;
  const map = new YAMLMap();
  if (!isScalar(node)) return map;
  if (node.value === null) map.commentBefore = [node.commentBefore, node.comment].filter(Boolean).join("\n");
  else map.items.push(new Pair(quoted("*", map), node));
  return map;
}

/** Makes the line the map's last. A pattern can be written only once, so an earlier entry moves, with its comments. */
function put(patterns: YAMLMap, { pattern, action }: Line): void {
  moveToEnd(patterns, pattern);
  patterns.set(patterns.has(pattern) ? pattern : quoted(pattern, patterns), action);
}

function moveToEnd(map: YAMLMap, key: string): void {
  const index = map.items.findIndex((pair) => nameOf(pair) === key);
  if (index === -1 || index === map.items.length - 1) return;
  const first = map.items[0]?.key;
  // The library gives the comment above a map's first entry to the map.
  if (index === 0 && isNode(first)) [first.commentBefore, map.commentBefore] = [map.commentBefore, undefined];
  map.items.push(...map.items.splice(index, 1));
}

function nameOf({ key }: Pair): unknown {
  return isScalar(key) ? key.value : key;
}

function quoted(pattern: string, neighbours: YAMLMap): Scalar {
  const single = neighbours.items.some(({ key }) => isScalar(key) && key.type === Scalar.QUOTE_SINGLE);
  return Object.assign(new Scalar(pattern), { type: single ? Scalar.QUOTE_SINGLE : Scalar.QUOTE_DOUBLE });
}

/** The habits of the file's author, which the library does not record. */
function styleOf(text: string): ToStringOptions {
  return {
    lineWidth: 0,
    indent: /^ +(?=[^\s#-])/m.exec(text)?.[0].length ?? 2,
    indentSeq: !/^- /m.test(text),
    flowCollectionPadding: !/: [[{][^\s\]}]/.test(text),
  };
}
