/** Stands before a `**` that fills a path segment, which may then match no folder at all. */
const OPTIONAL_FOLDERS = Symbol("optional folders");
type Token = string | typeof OPTIONAL_FOLDERS;

/**
 * Compiles a pattern that matches whole strings: `*` is any run, slashes and newlines included, and `?` one character.
 * A backslash counts as a slash, and a closing ` *` is optional.
 *
 * The model writes the subjects, so they are read once from left to right, with no backtracking to exploit.
 */
export function compileWildcard(pattern: string): (subject: string) => boolean {
  if (matchesEverything(pattern)) return () => true;
  const forms = (pattern.endsWith(" *") ? [pattern, pattern.slice(0, -2)] : [pattern]).map(tokenise);
  return (subject) => forms.some((tokens) => matches(tokens, subject));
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

function matches(tokens: readonly Token[], subject: string): boolean {
  const openEnd = tokens.at(-1) === "*" ? tokens.length - 1 : -1;
  let places = withSkips(tokens, new Set([0]));
  for (const written of subject) {
    if (places.has(openEnd)) return true;
    const character = written === "\\" ? "/" : written;
    const next = new Set<number>();
    for (const place of places) {
      const token = tokens[place];
      if (token === "*") next.add(place);
      else if (token === "?" || token === character) next.add(place + 1);
    }
    if (next.size === 0) return false;
    places = withSkips(tokens, next);
  }
  return places.has(tokens.length);
}

/** Adds the places in the pattern that are reached without reading a character. */
function withSkips(tokens: readonly Token[], places: Set<number>): Set<number> {
  for (const place of places) {
    if (tokens[place] === "*") places.add(place + 1);
    else if (tokens[place] === OPTIONAL_FOLDERS) places.add(place + 1).add(place + 3);
  }
  return places;
}
