/** Text that is not `trusted` came from the arguments: nothing in it may be expanded further. */
export type Piece = { kind: "text"; text: string; trusted: boolean } | { kind: "shell"; command: string };

const PLACEHOLDER = /\$(?:ARGUMENTS|[1-9]\d*)/g;
const SNIPPET_OR_PLACEHOLDER = /(!`[^`]+`|\$(?:ARGUMENTS|[1-9]\d*))/;
const WORD = /"([^"]*)"(?!\S)|'([^']*)'(?!\S)|“([^“”]*)”(?!\S)|\S+/g;

/** Here-documents, comments, arithmetic and the like, in which quotes do not mean what they usually do. */
const UNUSUAL_QUOTING = /<<|\$['[{]|\(\(|\[\[|(?:^|[\s;&|()])(?:#|case\s)/;
const PLAIN = /^[\w./:@=+,-]*$/;

/**
 * Fills a command's template. Only the template is scanned, and only once, so an argument can never become a snippet or
 * another placeholder.
 */
export function expandTemplate(template: string, args: string): Piece[] {
  const raw = args.trim();
  const placeholders = template.match(PLACEHOLDER) ?? [];
  const last = placeholders.reduce((highest, name) => Math.max(highest, Number(name.slice(1)) || 0), 0);
  const values = dealArguments(raw, last);
  const argument = (name: string): string => (name === "$ARGUMENTS" ? raw : (values[Number(name.slice(1)) - 1] ?? ""));

  const pieces = template.split(SNIPPET_OR_PLACEHOLDER).map((part, index): Piece => {
    if (index % 2 === 0) return { kind: "text", text: part, trusted: true };
    if (part.startsWith("$")) return { kind: "text", text: argument(part), trusted: false };
    return fillSnippet(part.slice(2, -1), argument);
  });
  // A price, or awk's `$2`, reads as a placeholder too, and must not cost the request its words.
  const used = new Set(placeholders);
  const allTaken = last > 0 && values.every((_, index) => used.has(`$${index + 1}`));
  if (raw && !used.has("$ARGUMENTS") && !allTaken) {
    pieces.push({ kind: "text", text: "\n\n", trusted: true }, { kind: "text", text: raw, trusted: false });
  }
  return pieces.filter((piece) => piece.kind === "shell" || piece.text !== "");
}

/** Deals the words out to at most `places` values. Quotes join words, and the last place takes the rest. */
export function dealArguments(args: string, places: number): string[] {
  if (places === 0) return [];
  const typed = [...args.matchAll(WORD)];
  const words = typed.map(([word, double, single, curly]) => double ?? single ?? curly ?? word);
  if (words.length <= places) return words;
  const rest = args.slice(typed[places - 1]?.index).trimEnd();
  // Several lines are prose or code, whose spacing and quotes matter.
  return [...words.slice(0, places - 1), rest.includes("\n") ? rest : words.slice(places - 1).join(" ")];
}

function fillSnippet(snippet: string, argument: (name: string) => string): Piece {
  if (UNUSUAL_QUOTING.test(snippet) && snippet.match(PLACEHOLDER)?.some((name) => !PLAIN.test(argument(name)))) {
    const text = "[A command of the template was not run: its arguments cannot be quoted safely there.]";
    return { kind: "text", text, trusted: true };
  }
  const open: string[] = [];
  let escaped = -1;
  const command = snippet.replace(/\$(?:ARGUMENTS|[1-9]\d*|[$(])|[\\'"()]/g, (token, offset: number) => {
    const inside = open.at(-1);
    if (offset === escaped) return token;
    if (/^\$\w/.test(token)) return quoted(argument(token), inside);
    if (inside === "'") {
      if (token === "'") open.pop();
    } else if (token === "\\") escaped = offset + 1;
    else if (token === (inside === '"' ? '"' : ")")) open.pop();
    else if (token === "$(" || (inside !== '"' && token !== "$$")) open.push(token);
    return token;
  });
  return { kind: "shell", command };
}

/** One word, whichever quote is open. */
function quoted(value: string, inside: string | undefined): string {
  if (PLAIN.test(value)) return value;
  const single = value.replaceAll("'", "'\\''");
  if (inside === "'") return single;
  return inside === '"' ? `"'${single}'"` : `'${single}'`;
}
