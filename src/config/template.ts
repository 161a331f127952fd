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
  const typed = [...raw.matchAll(WORD)];
  const words = typed.map(([word, double, single, curly]) => double ?? single ?? curly ?? word);
  const placeholders = template.match(PLACEHOLDER) ?? [];
  const last = placeholders.reduce((highest, name) => Math.max(highest, Number(name.slice(1)) || 0), 0);
  function argument(name: string): string {
    if (name === "$ARGUMENTS") return raw;
    const position = Number(name.slice(1));
    // Several lines are prose or code, whose spacing and quotes matter.
    const rest = position === last && position < words.length ? raw.slice(typed[position - 1]?.index) : "";
    if (rest.includes("\n")) return rest;
    return words.slice(position - 1, position === last ? undefined : position).join(" ");
  }

  const pieces = template.split(SNIPPET_OR_PLACEHOLDER).map((part, index): Piece => {
    if (index % 2 === 0) return { kind: "text", text: part, trusted: true };
    if (part.startsWith("$")) return { kind: "text", text: argument(part), trusted: false };
    return fillSnippet(part.slice(2, -1), argument);
  });
  // A price, or awk's `$2`, reads as a placeholder too, and must not cost the request its words.
  const used = new Set(placeholders);
  const isTaken = (position: number): boolean => used.has(`$${Math.min(position, last)}`);
  if (!used.has("$ARGUMENTS") && !words.every((_, index) => isTaken(index + 1))) {
    pieces.push({ kind: "text", text: "\n\n", trusted: true }, { kind: "text", text: raw, trusted: false });
  }
  return pieces.filter((piece) => piece.kind === "shell" || piece.text !== "");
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
