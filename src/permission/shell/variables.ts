import { GAP, hasGap } from "../wildcard.ts";
import type { Command, Step, Word } from "./syntax.ts";

/** For each variable, the templates of which it surely holds one. */
export type Values = ReadonlyMap<string, readonly string[]>;

const MAX_VARIANTS = 64;
/** Builtins that can set a variable without the line spelling out its name, or that run one which can. */
const SETTERS = new Set(
  `. source eval trap alias enable fc compgen shopt command builtin time read mapfile readarray getopts let wait
   export declare typeset local readonly unset`.split(/\s+/),
);
/** Variables that bash sets by itself, or refuses to set. */
const SPECIAL =
  /^(?:_|(?:BASH|COMP|EPOCH|HIST|OPT|SHELL)\w*|DIRSTACK|E?UID|PPID|FUNCNAME|GROUPS|LINE(?:NO|S)|COLUMNS|(?:OLD)?PWD|PIPESTATUS|S?RANDOM|REPLY|SECONDS)$/;
/** Captures each name that is neither being expanded nor an option. */
const MENTION = /(?:\$\{?| -(?=\w+ [^+-]))\w+|(\w+)/g;
/** Not empty, not an option, and with nothing that the shell would split or expand. */
const INERT = /^[\w./][\w./@%+,:=-]*$/;

/**
 * What each command can be sure of: a loop's variable inside the loop, and a variable that an earlier command has
 * certainly set. Either must be set to literal words or wildcards, in one place, with no other way to change it.
 */
export function knownValues(script: string, steps: readonly Step[]): ReadonlyMap<Command, Values> {
  const known = new Map<Command, Values>();
  if (/IFS|\S\\\n/.test(script) || steps.some(couldSetAny)) return known;
  const mentions = new Map<string | undefined, number>();
  for (const [, name] of script.matchAll(MENTION)) mentions.set(name, (mentions.get(name) ?? 0) + 1);

  function bind(values: Values, name: string, templates: readonly string[]): Values {
    const inert = templates.length > 0 && templates.every((template) => INERT.test(template.replaceAll(GAP.word, "_")));
    const sure = inert && mentions.get(name) === 1 && !SPECIAL.test(name) && values.size < MAX_VARIANTS;
    return sure ? new Map(values).set(name, templates) : values;
  }

  function walk(list: readonly Step[], inherited: Values): void {
    let values = inherited;
    /** What was known outside each loop that is open. */
    const outside: Values[] = [];
    let header: Command["loop"];
    let straight = true;
    let ordered = true;
    for (const [index, step] of list.entries()) {
      if (step.kind === "subshell") walk(step.steps, values);
      if (step.kind === "joint") {
        if (/[a-z{!]/.test(step.text)) straight = false;
        if (step.text === "do") outside.push(values);
        if (step.text === "do" && header && ordered) values = bind(values, header.name, header.templates);
        if (step.text === "done") values = outside.pop() ?? inherited;
        // What was sent to the background has set nothing here.
        if (step.text === "&" && outside.length === 0) values = inherited;
        if (step.text !== ";") header = undefined;
      }
      if (step.kind !== "command") continue;
      known.set(step, values);
      header = step.loop;
      // The substitutions of a here-document come after the rest of its line, though they run before it.
      if (step.redirections.some(({ operator }) => /^<<-?$/.test(operator))) ordered = false;
      if (!straight || !ordered || !isCertainAssignment(step, list[index - 1], list[index + 1])) continue;
      for (const { template } of step.assignments) {
        const [, name, value = ""] = /^(\w+)=(.*)$/s.exec(template) ?? [];
        if (name) values = bind(values, name, [value]);
      }
    }
  }

  walk(steps, new Map());
  return known;
}

/** Every word that this one can become, or the word itself if it holds anything else that is unknown. */
export function substitute(word: Word, values: Values | undefined): Word[] {
  const [start = "", ...rests] = word.template.split(GAP.text);
  if (rests.length === 0 || rests.length !== word.variables?.length) return [word];
  let templates = [start];
  for (const [index, name] of word.variables.entries()) {
    const choices = values?.get(name);
    // Outside quotes, a name that a wildcard matched is split at its spaces.
    if (!choices || (word.splits && choices.some(hasGap))) return [word];
    if (templates.length * choices.length > MAX_VARIANTS) return [word];
    templates = templates.flatMap((before) => choices.map((choice) => before + choice + rests[index]));
  }
  return templates.map((template) => ({ text: template.replaceAll(GAP.word, "*"), template }));
}

function couldSetAny(step: Step): boolean {
  if (step.kind === "subshell") return step.steps.some(couldSetAny);
  if (step.kind !== "command") return step.kind === "doubt";
  const [first, next] = step.words;
  if (!first) return false;
  if (hasGap(first.template)) return Boolean(first.splits) || !first.template.includes("/");
  if (first.text === "printf") return !next || next.template[0] === "-" || hasGap(next.template.charAt(0));
  return SETTERS.has(first.text);
}

function isCertainAssignment({ words, redirections }: Command, before?: Step, after?: Step): boolean {
  const begins = !before || (before.kind === "joint" && before.text === ";");
  const ends = after?.kind === "joint" && (after.text === ";" || after.text === "&&");
  return begins && ends && words.length === 0 && redirections.length === 0;
}
