// Some files hold both code or dependencies, and tests or the settings of their runner. This takes the two apart.
import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { applyEdits, modify, parse } from "jsonc-parser";

/** Gives `text` with the tests or settings of `donor` in place of its own. */
export type Graft = (text: string, donor: string) => string;

interface Section {
  /** Sections of two versions are paired by this, in their order. */
  readonly key: string;
  readonly start: number;
  readonly end: number;
}

type Insert = (text: string, section: string) => string;

const PACKAGE_KEYS = [
  ...["scripts", "wireit", "jest", "mocha", "ava", "tap", "nyc", "c8", "tsd"],
  ...["eslintConfig", "eslintIgnore", "prettier", "standard", "xo"],
];
const PYPROJECT_TABLES =
  /^tool(?:$|\.(?:pytest|tox|coverage|ruff|mypy|pyright|pylint|black|isort|poe|taskipy|pdm\.scripts|hatch\.envs\.[^.]+\.scripts)\b)/;
const SETUP_CFG_SECTIONS = /^(?:tool:pytest|tox|testenv|coverage|flake8|mypy|aliases)\b/;
const CARGO_TABLES = /^(?:test|profile\.test|(?:workspace\.)?lints)\b/;
const CARGO_SWITCHES = /^(?:autotests|test|doctest|harness) *=.*\n?/gm;
const MAVEN_PLUGINS = /<artifactId>\s*((?:maven-(?:surefire|failsafe|checkstyle)|jacoco-maven)-plugin)\s*</;
const MAVEN_PROPERTIES =
  /<(skip(?:Tests|ITs)|test|groups|excludedGroups|(?:maven\.test|surefire|failsafe)\.[\w.]+|\w+\.skip)>[^<]*<\/\1>/g;
// A block takes the blank lines above it along, so that a formatter finds nothing amiss when it is gone.
const GRADLE_TESTS =
  /(?:\r?\n){0,3}^(?:(?:tasks\.)?(?:test|testing|check)\b|tasks\.(?:named|withType|getByName)\b.{0,12}\b[Tt]est\b).*$/gm;
const RUST_TESTS = new RegExp(
  [
    String.raw`(?:\r?\n){0,3}^(?:#\[[^\]\n]*\]\r?\n){0,20}?`,
    String.raw`#\[(?:cfg\((?:all\()?|\w+::)?test\b[^\]\n]*\]\s*(?:#\[[^\]\n]*\]\s*){0,20}`,
    String.raw`(?:pub(?:\(\w+\))? )?(?:mod|(?:async )?fn) \w.*$`,
  ].join(""),
  "gm",
);
/** Comments, strings and characters, in which a brace is no brace, and then the braces. */
const BRACES =
  /\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|\br(#{0,9})"[\s\S]*?(?:"\1|$)|"[^"\\]*(?:\\[\s\S][^"\\]*)*"?|'(?:[^'\\]|\\.[^']{0,8})'|[{}]/g;

const append: Insert = (text, section) => `${text.trimEnd()}\n\n${section}\n`;

const GRAFTS: Readonly<Record<string, Graft>> = {
  "package.json": graftPackage,
  "pyproject.toml": bySections((text) => tables(text, PYPROJECT_TABLES), append),
  "setup.cfg": bySections((text) => tables(text, SETUP_CFG_SECTIONS), append),
  "Cargo.toml": inTurn(
    bySections((text) => tables(text, CARGO_TABLES), append),
    bySections((text) => matches(text, CARGO_SWITCHES, (line) => /\w+/.exec(line)?.[0])),
  ),
  "pom.xml": inTurn(
    bySections(
      (text) => matches(text, /<plugin>[\s\S]*?(?:<\/plugin>|$)/g, (plugin) => MAVEN_PLUGINS.exec(plugin)?.[1]),
      (text, plugin) => text.replace("</plugins>", (end) => plugin + end),
    ),
    bySections((text) => matches(text, MAVEN_PROPERTIES, (element) => /[\w.]+/.exec(element)?.[0])),
  ),
  "build.gradle": bySections((text) => blocks(text, GRADLE_TESTS), append),
  "build.gradle.kts": bySections((text) => blocks(text, GRADLE_TESTS), append),
};

/** For a manifest that also says how tests are run. */
export function settingsGraft(path: string): Graft | undefined {
  const name = posix.basename(path);
  return Object.hasOwn(GRAFTS, name) ? GRAFTS[name] : undefined;
}

/** For a source file that holds its own tests. */
export function inlineTestsGraft(path: string): Graft | undefined {
  return path.endsWith(".rs") ? bySections((text) => blocks(text, RUST_TESTS), append) : undefined;
}

function graftPackage(text: string, donor: string): string {
  const [own, wanted] = [text, donor].map((json) => parse(json) ?? {});
  if (typeof own !== "object" || Array.isArray(own)) return text;
  const indent = /^[ \t]+/m.exec(text)?.[0] ?? "  ";
  const formattingOptions = { insertSpaces: !indent.includes("\t"), tabSize: indent.length };
  return PACKAGE_KEYS.filter((key) => !isDeepStrictEqual(own[key], wanted[key])).reduce(
    (json, key) => applyEdits(json, modify(json, [key], wanted[key], { formattingOptions })),
    text,
  );
}

/** Without `insert`, a section that only the donor has is left out. That suits switches whose absence runs more. */
function bySections(find: (text: string) => Section[], insert?: Insert): Graft {
  return (text, donor) => {
    const spare = find(donor);
    let [result, at] = ["", 0];
    for (const { key, start, end } of find(text)) {
      const index = spare.findIndex((section) => section.key === key);
      const [match] = index < 0 ? [] : spare.splice(index, 1);
      result += text.slice(at, start) + (match ? donor.slice(match.start, match.end) : "");
      at = end;
    }
    result += text.slice(at);
    const missing = spare.map(({ start, end }) => donor.slice(start, end).trim()).join("\n\n");
    return insert && missing ? insert(result, missing) : result;
  };
}

function inTurn(first: Graft, second: Graft): Graft {
  return (text, donor) => second(first(text, donor), donor);
}

function matches(text: string, pattern: RegExp, keyOf: (match: string) => string | undefined): Section[] {
  return [...text.matchAll(pattern)].flatMap(({ 0: match, index }) => {
    const key = keyOf(match);
    return key ? [{ key, start: index, end: index + match.length }] : [];
  });
}

/** The tables of a TOML or INI file that have one of these names, each up to its last line with anything on it. */
function tables(text: string, names: RegExp): Section[] {
  const headers = [...text.matchAll(/^\[\[?([\w.:*"' -]+)\]\]?[ \t]*(?:#.*)?$/gm)];
  return headers.flatMap(({ 1: name = "", index: start }, place) => {
    const key = name.replace(/["' ]/g, "");
    const end = start + text.slice(start, headers[place + 1]?.index).trimEnd().length;
    return names.test(key) ? [{ key, start, end }] : [];
  });
}

/** What begins with this pattern, up to the brace that closes the first one that it opens. */
function blocks(text: string, opening: RegExp): Section[] {
  const sections: Section[] = [];
  for (const { 0: head, index: start } of text.matchAll(opening)) {
    if (start < (sections.at(-1)?.end ?? 0)) continue;
    const end = head.includes("{") ? start + lengthOfBlock(text.slice(start)) : start + head.length;
    sections.push({ key: "", start, end });
  }
  return sections;
}

function lengthOfBlock(text: string): number {
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(BRACES)) {
    if (token === "{") depth += 1;
    else if (token === "}" && --depth === 0) return index + 1;
  }
  return text.length;
}
