import { GAP } from "../wildcard.ts";
import { deeper, literal, type Outline, type Step, type Word } from "./syntax.ts";
import { assemble, concatenate, decodeEscapes, type Piece } from "./words.ts";

const UNREADABLE = "The command line could not be parsed.";

const BARE = /[^ \t\n;&|()<>\\'"`$]+/y;
const QUOTED = /[^\\"`$]+/y;
const PARAMETER = /\$(?:\\\n)*(?:[A-Za-z_](?:\w|\\\n)*|[\d@*#?$!-])/y;
const NUMERIC_PARAMETER = /^\$[#?$]$/;

/**
 * Reads words and the expansions in them.
 *
 * The grammar is not asked for words, because it divides them otherwise than bash does: at a line continuation, after
 * a redirection, and not at all at some line breaks. It also overlooks backticks in here-documents and in `${…}`.
 */
export abstract class Scanner {
  protected at = 0;
  protected steps: Step[] = [];

  protected readonly source: string;
  protected readonly outline: Outline;
  protected depth: number;

  constructor(source: string, outline: Outline, depth: number) {
    this.source = source;
    this.outline = outline;
    this.depth = depth;
  }

  /** Reads commands up to and past the `)` that closes them. */
  protected abstract subshell(): void;
  protected abstract script(text: string): void;

  protected doubt(why = UNREADABLE): void {
    this.steps.push({ kind: "doubt", why });
  }

  protected take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.source) ?? undefined;
    if (match) this.at = pattern.lastIndex;
    return match;
  }

  protected nested(read: () => void): void {
    this.depth = deeper(this.depth);
    read();
    this.depth--;
  }

  protected word(): Word | undefined {
    const pieces: Piece[] = [];
    for (let piece = this.piece(); piece; piece = this.piece()) pieces.push(piece);
    return pieces.length > 0 ? assemble(pieces) : undefined;
  }

  /** Passes over what is not a command, finding the commands that it substitutes. */
  protected stretch(end: number): void {
    while (this.at < end) if (!this.take(/#[^\n]*/y) && !this.word()) this.at++;
    if (this.at > end) this.doubt();
  }

  /** Reads to `end` as arithmetic and a here-document's body are read: quotes protect nothing. */
  protected interpolated(end: number): Word {
    const pieces: Word[] = [];
    while (this.at < end) {
      const start = this.at;
      while (this.at < end && !"$`\\".includes(this.source.charAt(this.at))) this.at++;
      pieces.push(literal(this.source.slice(start, this.at)));
      if (this.at < end) pieces.push(this.special(""));
    }
    if (this.at > end) this.doubt();
    return concatenate(pieces);
  }

  private piece(): Piece | undefined {
    const start = this.at;
    const bare = this.take(BARE);
    if (bare) return { ...literal(bare[0]), bare: true };
    const escaped = this.take(/\\(.?)/sy);
    if (escaped) return literal(escaped[1] === "\n" ? "" : escaped[1] || "\\");
    if (this.take(/'/y)) return literal(this.closedBy(/([^']*)'/y));
    if (this.take(/\$(?:\\\n)*'/y)) return decodeEscapes(this.closedBy(/((?:[^\\']|\\.)*)'/sy));
    if (this.take(/(?:\$(?:\\\n)*)?"/y)) return this.doubleQuoted();
    if (this.take(/[<>]\(/y)) {
      this.subshell();
      return { text: this.source.slice(start, this.at), template: "/dev/fd/63" };
    }
    if (this.source[start] === "(" && this.source[start - 1] === "=") {
      const end = this.outline.stretches.get(start);
      if (end === undefined) return undefined;
      this.at++;
      this.nested(() => this.stretch(end));
      return this.gapFrom(start);
    }
    if (this.source[start] !== "$" && this.source[start] !== "`") return undefined;
    const expansion = this.expansion(undefined);
    return { ...expansion, splits: expansion.template === GAP.text };
  }

  private closedBy(pattern: RegExp): string {
    const inside = this.take(pattern)?.[1];
    if (inside !== undefined) return inside;
    this.doubt();
    this.at = this.source.length;
    return "";
  }

  private doubleQuoted(): Word {
    const pieces: Word[] = [];
    while (this.at < this.source.length && this.source[this.at] !== '"') {
      const plain = this.take(QUOTED);
      pieces.push(plain ? literal(plain[0]) : this.special('"'));
    }
    this.closedBy(/()"/y);
    return concatenate(pieces);
  }

  /** Reads the backslash, `$` or backtick that comes next inside `quote`, which is empty for a here-document. */
  private special(quote: string): Word {
    const escaped = this.take(/\\(.?)/sy);
    if (!escaped) return this.expansion(quote);
    const [whole, character = ""] = escaped;
    return literal(character === "\n" ? "" : `$\`\\${quote}`.includes(character) ? character : whole);
  }

  private expansion(quote: string | undefined): Word {
    const start = this.at;
    const arithmeticEnd = this.outline.stretches.get(start);
    if (this.take(/`/y)) {
      const escapes = quote ? /\\([$`\\"])/g : /\\([$`\\])/g;
      this.script(this.closedBy(/((?:[^\\`]|\\.)*)`/sy).replace(escapes, "$1"));
    } else if (arithmeticEnd !== undefined && this.take(/\$(?:\(\(|\[)/y)) {
      this.nested(() => this.interpolated(arithmeticEnd));
      return this.gapFrom(start, GAP.word);
    } else if (this.take(/\$(?:\\\n)*\(/y)) {
      if (this.source[this.at] === "(") this.doubt();
      this.subshell();
    } else if (this.take(/\$(?:\\\n)*\{/y)) {
      this.nested(() => this.braced(quote));
    } else if (!this.take(PARAMETER)) {
      this.at++;
      return literal("$");
    }
    const word = this.gapFrom(start);
    return NUMERIC_PARAMETER.test(word.text) ? { ...word, template: GAP.word } : word;
  }

  private braced(quote: string | undefined): void {
    if (this.take(/[\s|]|[\w[\]@*!]*@P/y)) this.doubt("An expansion runs text as commands.");
    while (this.at < this.source.length && this.source[this.at] !== "}") {
      if (this.take(/[^}\\'"`$<>]+/y)) continue;
      // Whether single quotes protect what they hold depends on the operator, so it is taken that they do not.
      if (this.take(/'/y)) {
        this.interpolated(Math.max(this.at, this.source.indexOf("'", this.at)));
        this.closedBy(/()'/y);
      } else if (quote !== undefined && /[$`]/.test(this.source.charAt(this.at))) this.expansion(quote);
      else if (!this.piece()) this.at++;
    }
    this.closedBy(/()\}/y);
  }

  private gapFrom(start: number, gap: string = GAP.text): Word {
    const text = this.source.slice(start, this.at);
    const [, bare, braced] = /^\$(?:(\w+)|\{(\w+)\})$/.exec(text) ?? [];
    // Even in quotes, `$@` makes several words, and so can a variable that is named by another.
    return { text, template: gap, splits: /@|\$\{!/.test(text), variables: [bare ?? braced ?? ""] };
  }
}
