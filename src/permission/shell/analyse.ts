import { posix } from "node:path";
import type { Need } from "../rule.ts";
import { GAP, hasGap } from "../wildcard.ts";
import { alwaysPattern, readingsOf } from "./arity.ts";
import { ANYWHERE, Folders, type Place } from "./folders.ts";
import { splitArguments } from "./options.ts";
import { argumentPaths, type PathUse, redirectionPaths, type Use, uses } from "./paths.ts";
import { readScript } from "./reader.ts";
import {
  type Command,
  deeper,
  isKnown,
  literal,
  MAX_LENGTH,
  type Outline,
  ShellLimitError,
  type Step,
  type Word,
} from "./syntax.ts";
import { knownValues, substitute, type Values } from "./variables.ts";
import { unwrap, type Wrapped } from "./wrappers.ts";

interface Analysis {
  /** The `bash` needs: one or more for each command. */
  readonly commands: readonly Need[];
  /** The files that the line names, as written. Only the sandbox knows where they lead. */
  readonly paths: readonly NamedPath[];
}

export interface NamedPath {
  readonly use: Use;
  readonly place: Place;
  /** The `xargs` or `find` command that fills the path in. */
  readonly filledBy?: string;
}

/** Wrappers and inner scripts have the same text read again. This bounds the sum. */
const MAX_TEXT = 8 * MAX_LENGTH;
const MAX_PATHS = 10_000;
/** Words and nothing else: no grammar is needed, here or in any script made of them. */
const PLAIN = /^[\w ./=:@%+,-]*$/;
const SYSTEM_FOLDERS = new Set(["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/local/bin"]);
const MOVES = new Set(["cd", "pushd", "popd"]);
const DECLARATIONS = new Set(["export", "declare", "typeset", "local", "readonly", "unset"]);
const EVALUATES_SUBSCRIPTS = new Set([...DECLARATIONS, "let", "test", "[", "read", "printf"]);
const GIT_OPTIONS = "-C -c --git-dir --work-tree --namespace --config-env";

/** Variables that change which code a program runs. */
const STEERING = new RegExp(
  `^(?:${[
    String.raw`\w*PATH|HOME|SHELL|ENV|BASH\w*|SHELLOPTS|IFS|PS4|PROMPT_COMMAND|(?:LD|DYLD|GIT|XDG|YARN)_\w+`,
    String.raw`\w*(?:PAGER|EDITOR|_OPTIONS|_OPTS|_WRAPPER)|VISUAL|PYTHON(?:HOME|STARTUP)|PERL5\w+|RUBY(?:OPT|LIB)`,
    String.raw`CC|CXX|RUSTC|(?:MAKE|GO|RUST)FLAGS|MAKEFILES|LESSOPEN|[Nn][Pp][Mm]_\w+`,
  ].join("|")})(?:[[+=]|$)`,
);

interface Scope {
  readonly folders: Folders;
  readonly depth: number;
  /** The here-document or here-string on standard input. */
  readonly input?: Word;
  readonly incidental?: boolean;
  readonly values?: Values;
  readonly filledBy?: string;
}

/** Finds everything that a command line would run, and the files it names. Throws a `ShellLimitError`. */
export async function analyseShell(line: string, workdir = ""): Promise<Analysis> {
  if (line.length > MAX_LENGTH) throw new ShellLimitError(`is longer than ${MAX_LENGTH} characters`);
  const outline = PLAIN.test(line)
    ? (): Outline => ({ wellFormed: true, stretches: new Map() })
    : (await import("./grammar.ts")).outline;
  const survey = new Survey(outline);
  survey.script(literal(line), { folders: new Folders([literal(workdir)]), depth: 0 });
  const { commands, paths } = survey;
  return {
    commands: commands.length > 0 ? commands : [{ permission: "bash", subject: line, incidental: true }],
    paths,
  };
}

class Survey {
  readonly commands: Need[] = [];
  readonly paths: NamedPath[] = [];
  private readonly outline: (script: string) => Outline;
  private read = 0;

  constructor(outline: (script: string) => Outline) {
    this.outline = outline;
  }

  script({ text, template }: Word, scope: Scope): void {
    if (hasGap(template)) this.doubt(text, "The script is put together when the line runs.");
    const outline = (script: string): Outline => this.outline(this.counted(script));
    const steps = readScript(text, outline, scope.depth);
    const why = firstDoubt(steps);
    if (why) this.doubt(text, why);
    // An inner script may be run by another kind of shell, or share its variables with the text around it.
    this.follow(steps, scope, scope.depth === 0 ? knownValues(text, steps) : new Map());
  }

  private follow(steps: readonly Step[], { folders, depth }: Scope, known: ReadonlyMap<Command, Values>): void {
    let afterMove = false;
    for (const step of steps) {
      if (step.kind === "joint") folders.pass(step.text, afterMove);
      if (step.kind === "subshell") this.follow(step.steps, { folders: folders.fork(), depth }, known);
      if (step.kind !== "command") continue;
      const { assignments, words, redirections } = step;
      const values = known.get(step);
      this.touch(redirections.flatMap(redirectionPaths), { folders, depth, values });
      const stdin = redirections.findLast(
        ({ operator, descriptor }) => operator[0] === "<" && Number(descriptor) === 0,
      );
      this.command(assignments, words, {
        folders,
        depth,
        values,
        input: stdin?.operator.startsWith("<<") ? stdin.target : undefined,
      });
      afterMove = MOVES.has(words[0]?.text ?? "");
    }
  }

  private command(assignments: readonly Word[], words: readonly Word[], scope: Scope): void {
    if (assignments.length > 0) {
      this.need([...assignments, ...words], !assignments.some(({ text }) => STEERING.test(text)), true);
      this.distrustSubscripts(assignments);
    }
    const [first, ...rest] = words;
    if (!first) return;
    const program = posix.basename(first.template);
    if (first.splits || hasGap(program)) {
      this.doubt(spell(words, "text"), "The program's name is only known when the line runs.");
      return;
    }

    // `./tools/npm` answers to rules that restrict `npm`, but a rule that allows `npm` says nothing for it.
    const foreign = program !== first.template && !SYSTEM_FOLDERS.has(posix.dirname(first.template));
    // A variable may hold `..`, so what is written before it says nothing of the folder.
    const path = hasGap(first.template)
      ? { text: first.text, template: `${GAP.folder}/${program}` }
      : programWord(first.text);
    if (program !== first.template) this.need([path, ...rest], scope.incidental || !foreign);

    const wrapped = unwrap(program, rest);
    const harmless = wrapped?.transparent || MOVES.has(program) || program === "[" || isPlainDeclaration(program, rest);
    this.need([programWord(program), ...rest], scope.incidental || foreign || harmless);
    if (hasGitOptions(program, rest[0])) {
      const { operands } = splitArguments(rest, GIT_OPTIONS);
      if (operands.length > 0) this.need([literal(program), ...operands], true);
    }

    this.touch(argumentPaths(program, rest), scope);
    if (makesReference(program, rest)) this.doubt(spell(words, "text"), "One variable is made to stand for another.");
    if (EVALUATES_SUBSCRIPTS.has(program)) this.distrustSubscripts(rest);
    if (MOVES.has(program)) scope.folders.enter(destination(program, rest));
    if (wrapped) this.inner(program, words, wrapped, scope);
  }

  private inner(program: string, words: readonly Word[], wrapped: Wrapped, outer: Scope): void {
    const sameShell = ["eval", "command", "builtin", "time"].includes(program);
    const folders = wrapped.moves ? new Folders([ANYWHERE]) : sameShell ? outer.folders : outer.folders.fork();
    const filledBy = program === "xargs" || program === "find" ? spell(words, "text") : outer.filledBy;
    const incidental = outer.incidental || wrapped.loosely;
    const scope = { ...outer, folders, depth: deeper(outer.depth), incidental, filledBy };
    if (wrapped.uncertain || (wrapped.readsInput && !outer.input)) {
      this.doubt(spell(words, "text"), `What ${program} would run is only known when the line runs.`);
    }
    if (wrapped.readsInput && outer.input) this.script(outer.input, scope);
    for (const script of wrapped.scripts ?? []) this.script(script, scope);
    for (const command of wrapped.commands ?? []) {
      const sets = ["env", "sudo", "time"].includes(program);
      const start = command.findIndex(({ template, splits }) => !sets || splits || !/^[\w%.-]+\+?=/.test(template));
      this.command(start < 0 ? command : command.slice(0, start), start < 0 ? [] : command.slice(start), scope);
    }
  }

  private need(words: readonly Word[], incidental: boolean | undefined, exact = false): void {
    const subject = this.counted(spell(words, "text"));
    const template = spell(words, "template");
    const open = words.find((word) => !isKnown(word));
    const pattern = alwaysPattern(exact ? [subject] : words.map(({ text }) => text));
    const readings = hasGitOptions(words[0]?.text, words[1]) ? [] : readingsOf(words.map(({ template }) => template));
    this.commands.push({
      permission: "bash",
      subject,
      ...(readings.length > 0 && { readings }),
      ...(hasGap(template) && { template }),
      ...(open ? { unknown: `${open.text} is only known when the line runs.` } : { always: pattern }),
      ...(incidental && { incidental }),
    });
  }

  private doubt(subject: string, unknown: string): void {
    this.commands.push({ permission: "bash", subject, template: GAP.text, unknown });
  }

  /** Bash runs the substitution in a value such as `a[$(b)]` when it takes the value for a number or a name. */
  private distrustSubscripts(words: readonly Word[]): void {
    const risky = words.find(({ template }) => /\w\[(?:\$\(|`)/.test(template));
    if (risky) this.doubt(risky.text, "An array subscript could run commands.");
  }

  private touch(written: readonly PathUse[], { folders, values, filledBy }: Scope): void {
    for (const [use, path] of written.flatMap(([use, word]) => uses(use, substitute(word, values)))) {
      const filled = filledBy && !isKnown(path) && !/[$`]/.test(path.text) && { filledBy: this.counted(filledBy) };
      this.paths.push(...folders.locate(path).map((place) => ({ use, place, ...filled })));
      if (this.paths.length > MAX_PATHS) throw new ShellLimitError(`names more than ${MAX_PATHS} files`);
    }
  }

  private counted(text: string): string {
    this.read += text.length;
    if (this.read > MAX_TEXT) throw new ShellLimitError("wraps too much text in too many layers");
    return text;
  }
}

/** Git's own options are known, so its subcommand is found and not guessed. */
function hasGitOptions(program: string | undefined, next: Word | undefined): boolean {
  return program === "git" && next?.text[0] === "-";
}

function firstDoubt(steps: readonly Step[]): string | undefined {
  for (const step of steps) {
    const why = step.kind === "doubt" ? step.why : step.kind === "subshell" ? firstDoubt(step.steps) : undefined;
    if (why) return why;
  }
  return undefined;
}

function spell(words: readonly Word[], form: "text" | "template"): string {
  // A wildcard by itself can stand for several words.
  return words.map((word) => (word[form] === GAP.word && word.splits ? GAP.name : word[form])).join(" ");
}

/** Spelt so that neither a space nor `..` lets it pass for another program. */
function programWord(path: string): Word {
  const direct = path.includes("/../") ? posix.normalize(path).replace(/^(?![./])/, "./") : path;
  return literal(/\s/.test(direct) ? `'${direct}'` : direct);
}

/** Without arguments, these print every variable. */
function isPlainDeclaration(program: string, words: readonly Word[]): boolean {
  const plain = ({ template }: Word): boolean => /^\w+(?:=|$)/.test(template) && !STEERING.test(template);
  return DECLARATIONS.has(program) && words.length > 0 && words.every(plain);
}

/** A reference to a whole array makes several words of a quoted variable. */
function makesReference(program: string, words: readonly Word[]): boolean {
  return ["declare", "typeset", "local"].includes(program) && words.some(({ text }) => /^-[a-zA-Z]*n/.test(text));
}

function destination(program: string, words: readonly Word[]): Word | undefined {
  const [target] = splitArguments(words, "").operands;
  if (program === "cd") return words.at(-1)?.text === "-" ? ANYWHERE : target;
  return program === "pushd" && words.length === 1 && target?.text[0] !== "+" ? (target ?? ANYWHERE) : ANYWHERE;
}
