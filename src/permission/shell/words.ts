import { GAP } from "../wildcard.ts";
import { literal, type Word } from "./syntax.ts";

/** A part of a word. `bare` is text outside quotes, where wildcards and braces are live. */
export interface Piece extends Word {
  readonly bare?: boolean;
}

const ESCAPE = /\\(?:([0-7]{1,3})|x(\p{AHex}{1,2})|u(\p{AHex}{1,4})|U(\p{AHex}{1,8})|c(.)|(.))/gsu;
const NAMED_ESCAPES: Readonly<Record<string, string>> = {
  ...{ a: "\x07", b: "\b", e: "\x1b", E: "\x1b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" },
  ...{ "\\": "\\", "'": "'", '"': '"', "?": "?" },
};

/** The value of `$'…'`. */
export function decodeEscapes(written: string): Word {
  const decoded = written.replace(ESCAPE, (whole, octal, byte, short, long, control, named) => {
    if (named) return NAMED_ESCAPES[named] ?? whole;
    if (control) return String.fromCharCode(control.charCodeAt(0) & 0x1f);
    const code = octal ? Number.parseInt(octal, 8) & 0xff : Number.parseInt(byte ?? short ?? long, 16);
    return code > 0x10ffff ? whole : String.fromCodePoint(code);
  });
  // Bash drops everything from a NUL on.
  return literal(decoded.split("\0", 1).join(""));
}

export function concatenate(pieces: readonly Word[]): Word {
  return {
    text: pieces.map(({ text }) => text).join(""),
    template: pieces.map(({ template }) => template).join(""),
    splits: pieces.some(({ splits }) => splits),
    variables: pieces.filter(({ variables }) => variables?.length).flatMap(({ variables = [] }) => variables),
  };
}

/** Joins the pieces of a word, leaving gaps for what braces and wildcards will become. */
export function assemble(pieces: readonly Piece[]): Word {
  const word = concatenate(pieces);
  const live = pieces.map(({ template, bare }) => (bare ? template : "_".repeat(template.length))).join("");
  if (!/[*?[{]/.test(live)) return word;
  const characters = word.template.split("");
  for (const { index } of live.matchAll(/[*?]/g)) characters[index] = GAP.word;

  const span = (open: string, close: string): [number, number] =>
    live.includes(open) ? [live.indexOf(open), live.lastIndexOf(close) + 1] : [0, 0];
  const cover = ([start, end]: [number, number], gap: string): void => {
    const widest = word.template.slice(start, end).includes(GAP.text) ? GAP.text : gap;
    if (start < end) characters.fill("", start, end)[start] = widest;
  };
  const brackets = span("[", "]");
  cover(brackets, live.slice(...brackets).includes("/") ? GAP.text : GAP.word);
  const braces = span("{", "}");
  const multiplies = /,|\.\./.test(live.slice(...braces));
  if (multiplies) cover(braces, GAP.text);

  const template = characters.join("");
  const variables = /[[{]/.test(live) ? undefined : word.variables;
  return { text: word.text, template, splits: word.splits || template !== word.template, variables };
}
