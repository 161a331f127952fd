/** Stands before a `**` that fills a path segment, which may then match no folder at all. */
const OPTIONAL_FOLDERS = Symbol("optional folders");
type Token = string | typeof OPTIONAL_FOLDERS;

/** Marks, in a template, text that only the shell will know. */
export const GAP = { text: "\0", name: "\x01", word: "\x02", folder: "\x03" } as const;

/** The characters that cannot fill each gap. */
const NEVER_IN: ReadonlyMap<Token, readonly Token[]> = new Map([
  [GAP.text, []],
  [GAP.name, ["/"]],
  [GAP.word, ["/", " "]],
  [GAP.folder, [" "]],
]);

/**
 * Compiles a pattern that matches whole strings: `*` is any run, slashes and newlines included, and `?` one character.
 * A backslash counts as a slash, and a closing ` *` is optional.
 *
 * The model writes the subjects, so they are read once from left to right, with no backtracking to exploit.
 */
export function compileWildcard(pattern: string): (subject: string) => boolean {
  if (matchesEverything(pattern)) return () => true;
  const forms = formsOf(pattern);
  return (subject) => forms.some((tokens) => matches(tokens, subject, false));
}

/** Like `compileWildcard`, for a template: whether some way of filling its gaps would match. */
export function compilePossible(pattern: string): (template: string) => boolean {
  const forms = formsOf(pattern);
  return (template) => forms.some((tokens) => matches(tokens, template, true));
}

export function hasGap(template: string): boolean {
  return Object.values(GAP).some((gap) => template.includes(gap));
}

function formsOf(pattern: string): Token[][] {
  return (pattern.endsWith(" *") ? [pattern, pattern.slice(0, -2)] : [pattern]).map(tokenise);
}

export function matchesEverything(pattern: string): boolean {
  return /^\*+$/.test(pattern.replaceAll("**/", "*")) && pattern.endsWith("*");
}

function tokenise(pattern: string): Token[] {
  const segments = pattern.split(/[\\/]/);
  return segments.flatMap((segment, index): Token[] => {
    if (index === segments.length - 1) return [...segment];
    return segment === "**" ? [OPTIONAL_FOLDERS, "*", "/"] : [...segment, "/"];
  });
}

/** Unless `fillGaps` is set, only a `*` matches a gap, so the answer holds whatever the gap turns out to be. */
function matches(tokens: readonly Token[], subject: string, fillGaps: boolean): boolean {
  const openEnd = tokens.at(-1) === "*" ? tokens.length - 1 : -1;
  let places = withSkips(tokens, new Set([0]));
  let beforeSpace: ReadonlySet<number> = new Set();
  for (const written of subject) {
    if (places.has(openEnd)) return true;
    const character = written === "\\" ? "/" : written;
    const excluded = NEVER_IN.get(character);
    const next = excluded && fillGaps ? acrossGap(tokens, places, excluded) : across(tokens, places, character);
    // A word that expands to nothing takes its space with it.
    if (fillGaps && character === GAP.text) for (const place of beforeSpace) next.add(place);
    beforeSpace = fillGaps && character === " " ? places : new Set();
    if (next.size === 0 && beforeSpace.size === 0) return false;
    places = withSkips(tokens, next);
  }
  return places.has(tokens.length);
}

function across(tokens: readonly Token[], places: ReadonlySet<number>, character: string): Set<number> {
  const next = new Set<number>();
  for (const place of places) {
    const token = tokens[place];
    if (token === "*") next.add(place);
    else if (token === character || (token === "?" && !NEVER_IN.has(character))) next.add(place + 1);
  }
  return next;
}

function acrossGap(tokens: readonly Token[], places: ReadonlySet<number>, excluded: readonly Token[]): Set<number> {
  const next = new Set(places);
  for (const place of next) {
    const token = tokens[place];
    if (token !== undefined && !excluded.includes(token)) next.add(place + 1);
  }
  return next;
}

/** Adds the places in the pattern that are reached without reading a character. */
function withSkips(tokens: readonly Token[], places: Set<number>): Set<number> {
  for (const place of places) {
    if (tokens[place] === "*") places.add(place + 1);
    else if (tokens[place] === OPTIONAL_FOLDERS) places.add(place + 1).add(place + 3);
  }
  return places;
}
