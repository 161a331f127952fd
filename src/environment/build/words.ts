// Quotes and variables in a Dockerfile's words, which its parser leaves as they were written.

const MAX_LENGTH = 2 ** 17;
const MAX_DEPTH = 20;

type Lookup = (name: string) => string | undefined;

/** In a `heredoc`, quotes are plain text. */
export function expandWord(text: string, lookup: Lookup, escapeWith = "\\", heredoc = false): string {
  let at = 0;

  function take(pattern: RegExp): string | undefined {
    pattern.lastIndex = at;
    const found = pattern.exec(text)?.[0];
    at += found?.length ?? 0;
    return found;
  }

  function until(end: string | undefined, quoted: boolean, depth: number): string {
    let word = "";
    while (at < text.length) {
      const character = text.charAt(at++);
      if (character === end) return word;
      if (character === "$") word += variable(depth);
      else if (character === escapeWith && (!quoted || [end, "$", escapeWith].includes(text[at])))
        word += text.charAt(at++);
      else if (character === '"' && !quoted) word += until('"', true, depth);
      else if (character === "'" && !quoted) word += (take(/[^']*'/y) ?? unclosed("'")).slice(0, -1);
      else word += character;
      if (word.length > MAX_LENGTH) throw new Error("A word is longer than 128 KiB.");
    }
    return end === undefined ? word : unclosed(end);
  }

  function variable(depth: number): string {
    const bare = take(/[\p{L}\d_]+/uy);
    if (bare) return lookup(bare) ?? "";
    const name = take(/\{\w+/y)?.slice(1);
    if (!name) return "$";
    const value = lookup(name);
    if (take(/\}/y)) return value ?? "";
    const operator = take(/:?[-+?]/y);
    if (!operator || depth > MAX_DEPTH)
      throw new Error(`The substitution for ${name} is not supported. Use :-, :+ or :?.`);
    const word = until("}", false, depth + 1);
    const isSet = operator.startsWith(":") ? Boolean(value) : value !== undefined;
    if (operator.endsWith("+")) return isSet ? word : "";
    if (!isSet && operator.endsWith("?")) throw new Error(`${name} is not set. ${word}`);
    return isSet ? (value ?? "") : word;
  }

  return until(undefined, heredoc, 0);
}

function unclosed(end: string): never {
  throw new Error(`A closing ${end} is missing.`);
}
