import { optionValue, splitArguments } from "./options.ts";
import type { Redirection, Word } from "./syntax.ts";

/** `visit` only matters where the path lies outside the workspace. */
export type Use = "read" | "edit" | "visit";
export type PathUse = readonly [Use, Word];

const SEARCH_OPTIONS = "-e -f -m -A -B -C --regexp --file --max-count --after-context --before-context";
const GREP_OPTIONS = `${SEARCH_OPTIONS} -d -D --include --exclude --exclude-dir`;

/** Programs that show the files they are given, each with its options that take a value. */
const READERS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    ...{ cat: "", tac: "-s", less: "", more: "", nl: "-b -n -s -v -w", strings: "-n", base64: "-w" },
    ...{ head: "-n -c --lines --bytes", tail: "-n -c -s --lines --bytes", cut: "-b -c -d -f", sort: "-k -t -o -S -T" },
    ...{
      uniq: "-f -s -w",
      paste: "-d",
      diff: "-U -C -x -I",
      od: "-A -j -N -t",
      xxd: "-c -g -l -s",
      hexdump: "-n -s -e",
    },
  }),
);

/** The same, for those whose first operand is an expression unless an option supplied one. */
const FILTERS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    ...{ grep: GREP_OPTIONS, egrep: GREP_OPTIONS, fgrep: GREP_OPTIONS },
    ...{ rg: `${SEARCH_OPTIONS} -g -t -T -r -j -M --glob --type`, sed: "-e -f --expression --file", awk: "-f -F -v" },
  }),
);

const VISITORS = new Set(["cd", "pushd", "popd", "rm", "rmdir", "mv", "ln", "mkdir", "touch", "chmod", "chown"]);
const STREAM = /^\/dev\/(?:null|zero|u?random|tty|std(?:in|out|err)|fd\/\d+)$/;

export function argumentPaths(program: string, words: readonly Word[]): PathUse[] {
  const valued = READERS.get(program) ?? FILTERS.get(program);
  const given = splitArguments(words, valued ?? "", true);
  const { operands } = given;
  if (READERS.has(program)) return uses("read", operands);
  if (FILTERS.has(program)) {
    const file = optionValue(given, "-f", "--file");
    const supplied = file ?? optionValue(given, "-e", "--regexp", "--expression");
    return uses("read", [...(file ? [file] : []), ...operands.slice(supplied ? 0 : 1)]);
  }
  if (program === "source" || program === ".") return uses("read", operands.slice(0, 1));
  if (program === "tee") return uses("edit", operands);
  if (program === "cp") return [...uses("read", operands.slice(0, -1)), ...uses("visit", operands.slice(-1))];
  return VISITORS.has(program) ? uses("visit", operands) : [];
}

export function redirectionPaths({ operator, target }: Redirection): PathUse[] {
  if (operator.startsWith("<<") || operator === "<&") return [];
  if (operator === ">&" && /^\d*-?$/.test(target.template)) return [];
  return [
    ...(operator.startsWith("<") ? uses("read", [target]) : []),
    ...(operator === "<" ? [] : uses("edit", [target])),
  ];
}

export function uses(use: Use, words: readonly Word[]): PathUse[] {
  return words.filter(({ template }) => template !== "" && !STREAM.test(template)).map((word) => [use, word]);
}
