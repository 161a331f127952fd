import { Scanner } from "./scanner.ts";
import { type Command, deeper, literal, type Outline, type Redirection, type Step } from "./syntax.ts";

const BLANKS = /(?:[ \t]|\\\n)*(?:#[^\n]*)?/y;
const OPERATOR = /;;&?|;&?|&&|\|[|&]?|&(?!>)|\n/y;
const REDIRECTION = /(\d+|\{\w+\})?(<<<|<<-?|<[&>]|>[>&|]|&>>?|[<>](?!\())/y;
const ASSIGNMENT = /^[A-Za-z_]\w*(?:\[[^\]]*\])?\+?=/;
/** Where a command begins, bash reads from `name[` to its `]` as one word, in which `<<` and `#` mean nothing. */
const OPEN_SUBSCRIPT = /^[A-Za-z_]\w*\[(?!(?:[\w$@*+,./:-]|\{\w+\}|\(\([\w$ *+/-]*\)\)|"[\w$ {}./:-]*"|'[^']*')*\])/;
const RESERVED = /^(?:if|then|elif|else|fi|while|until|do|done|esac|[{}!])$/;
/** Reserved words that open what is not a command. The grammar should have marked it. */
const NEEDS_GRAMMAR = /^(?:for|select|case|function|coproc|\[\[)$/;

interface HereDocument {
  readonly redirection: Redirection;
  readonly delimiter: string;
  readonly quoted: boolean;
  /** Where its operator and delimiter stand. Absent in a subshell, where bash may end the body sooner. */
  readonly opening?: Span;
}

type Span = readonly [start: number, end: number];

/** Flattens a script into steps. Whatever it cannot follow becomes a doubt among them. */
export function readScript(script: string, outline: (script: string) => Outline, depth: number): Step[] {
  const whole = outline(script);
  const first = new Reader(script, whole, outline, depth);
  const steps = first.read();
  if (whole.wellFormed || first.plainDocuments.length === 0) return steps;

  // The grammar rejects much that may follow a here-document's delimiter, such as `2>&1 | tail`, `;` or another one.
  const second = new Reader(script, outline(withoutDocuments(script, first.plainDocuments)), outline, depth);
  const again = second.read();
  return String(second.plainDocuments) === String(first.plainDocuments) ? again : steps;
}

/** Each becomes a redirection from a file, and everything else keeps its place. */
function withoutDocuments(script: string, documents: Reader["plainDocuments"]): string {
  const characters = script.split("");
  for (const [opening, body] of documents) {
    characters.fill("x", opening[0] + 1, opening[1]);
    characters.fill(" ", ...body);
  }
  return characters.join("");
}

class Reader extends Scanner {
  /** The here-documents that begin and end beyond doubt, and hold nothing for the grammar to check. */
  readonly plainDocuments: (readonly [opening: Span, body: Span])[] = [];
  private awaited: HereDocument[] = [];
  private readonly outermost: number;
  private readonly outlineOf: (script: string) => Outline;

  constructor(script: string, outline: Outline, outlineOf: (script: string) => Outline, depth: number) {
    super(script, outline, depth);
    this.outermost = depth;
    this.outlineOf = outlineOf;
  }

  read(): Step[] {
    if (!this.outline.wellFormed) this.doubt();
    while (this.commands()) this.doubt();
    return this.steps;
  }

  protected script(text: string): void {
    this.steps.push({ kind: "subshell", steps: readScript(text, this.outlineOf, deeper(this.depth)) });
  }

  protected subshell(): void {
    const { steps, awaited } = this;
    this.steps = [];
    this.awaited = [];
    this.nested(() => {
      if (!this.commands() || this.awaited.length > 0) this.doubt();
    });
    steps.push({ kind: "subshell", steps: this.steps });
    this.steps = steps;
    this.awaited = awaited;
  }

  /** Reads to the end, or past a `)`, and says whether it met one. */
  private commands(): boolean {
    for (this.take(BLANKS); this.at < this.source.length; this.take(BLANKS)) {
      const operator = this.take(OPERATOR)?.[0];
      const stretchEnd = this.outline.stretches.get(this.at);
      if (operator) this.joint(operator);
      else if (stretchEnd !== undefined) this.opening(stretchEnd);
      else if (this.take(/\)/y)) return true;
      else if (this.take(/\(/y)) this.subshell();
      else this.command();
    }
    return false;
  }

  private joint(text: string): void {
    const lineEnd = this.at - 1;
    if (text === "\n") for (const document of this.awaited.splice(0)) this.hereDocument(document, lineEnd);
    const last = this.steps.at(-1);
    // After `&&` or `|` a line break ends nothing.
    if (text !== "\n" || last?.kind !== "joint") this.steps.push({ kind: "joint", text: text === "\n" ? ";" : text });
  }

  private opening(end: number): void {
    const [, keyword, variable] = this.take(/(for|select|case)\b[ \t]*(\w+(?=[\s;]))?/y) ?? [];
    if (keyword === "case") this.joint(keyword);
    else if (variable) {
      const loop = { name: variable, templates: keyword === "for" ? this.loopWords() : [] };
      this.steps.push({ kind: "command", assignments: [literal(`${variable}=`)], words: [], redirections: [], loop });
    }
    if (this.take(/\(\(/y)) this.interpolated(end);
    else this.stretch(end);
  }

  private loopWords(): string[] {
    const templates: string[] = [];
    if (!this.take(/[ \t]+in(?=[ \t])/y)) return templates;
    for (;;) {
      this.take(BLANKS);
      const word = this.word();
      if (!word) return templates;
      templates.push(word.template);
    }
  }

  private command(): void {
    const command: Command = { kind: "command", assignments: [], words: [], redirections: [] };
    const { assignments, words, redirections } = command;
    const first = this.at;
    for (; ; this.take(BLANKS)) {
      const start = this.at;
      const redirection = this.redirection();
      if (redirection) {
        redirections.push(redirection);
        continue;
      }
      const word = this.word();
      if (!word) break;
      const typed = words.length > 0 ? "" : this.source.slice(start, this.at).replaceAll("\\\n", "");
      if (start === first && this.reserved(typed)) return;
      const leads = words.length === 0 || words[0]?.text === "time";
      if (leads && OPEN_SUBSCRIPT.test(this.source.slice(start, this.at).replaceAll("\\\n", ""))) this.doubt();
      (ASSIGNMENT.test(typed) ? assignments : words).push(word);
    }
    if (this.source[this.at] === "(") this.doubt();
    this.steps.push(command);
  }

  private reserved(typed: string): boolean {
    if (NEEDS_GRAMMAR.test(typed)) this.doubt();
    else if (RESERVED.test(typed)) this.joint(typed);
    // Before a simple command, `time` is judged as the wrapper of that name.
    else
      return (
        typed === "time" && this.take(/[ \t]*(?:-p[ \t]+)?(?=[({!]|\w+=|(?:if|while|until|for|case)\s)/y) !== undefined
      );
    return true;
  }

  private redirection(): Redirection | undefined {
    const [, descriptor = "", operator] = this.take(REDIRECTION) ?? [];
    if (!operator) return undefined;
    const operatorStart = this.at - operator.length;
    this.take(BLANKS);
    const start = this.at;
    const target = this.word();
    if (!target) this.doubt();
    const redirection = { operator, descriptor, target: target ?? literal("") };
    if (operator === "<<" || operator === "<<-") {
      const typed = this.source.slice(start, this.at);
      const quoted = /['"]|\\[^\n]/.test(typed);
      const plain = this.depth === this.outermost && /^(['"]?)\w+\1$/.test(typed);
      const opening = plain ? ([operatorStart, this.at] as const) : undefined;
      this.awaited.push({ redirection, delimiter: redirection.target.text, quoted, opening });
    }
    return redirection;
  }

  private hereDocument({ redirection, delimiter, quoted, opening }: HereDocument, lineEnd: number): void {
    const start = this.at;
    const indent = redirection.operator === "<<-" ? /^\t+/gm : /^(?!)/g;
    let end = start;
    for (; end < this.source.length; end = this.at) {
      const line = this.take(quoted ? /([^\n]*)\n?/y : /((?:[^\\\n]|\\.?)*)\n?/sy)?.[1] ?? "";
      if (line.replace(indent, "").replaceAll("\\\n", "") === delimiter) break;
    }
    const after = this.at;
    const inert = quoted || !/`|\$[({[]|\\\n/.test(this.source.slice(start, after));
    if (opening && inert && end < after && this.source.indexOf("\n", opening[0]) === lineEnd) {
      this.plainDocuments.push([opening, [start, after]]);
    }
    this.at = start;
    const { text, template } = quoted ? literal(this.source.slice(start, end)) : this.interpolated(end);
    redirection.target = { text: text.replace(indent, ""), template };
    this.at = after;
  }
}
