import { GAP } from "../wildcard.ts";
import { type Arguments, optionValue, splitArguments } from "./options.ts";
import { isKnown, literal, type Word } from "./syntax.ts";
import { concatenate } from "./words.ts";

/** What a program goes on to run. */
export interface Wrapped {
  readonly commands?: readonly (readonly Word[])[];
  /** Text that is run as shell commands. */
  readonly scripts?: readonly Word[];
  /** It runs its standard input as shell commands. */
  readonly readsInput?: boolean;
  /** It does nothing of note by itself, so an allow-list need not name it. */
  readonly transparent?: boolean;
  /** It runs a package of that name, which may or may not be the program of that name. */
  readonly loosely?: boolean;
  /** It runs them in another folder. */
  readonly moves?: boolean;
  /** Its own arguments could turn out to hold the command. */
  readonly uncertain?: boolean;
}

interface Prefix {
  readonly valued: string;
  /** How many operands come before the command. */
  readonly skip?: number;
  readonly transparent?: boolean;
  readonly loosely?: boolean;
  /** Adjusts the plain reading, in which the command follows the options. */
  refine?(command: readonly Word[], given: Arguments): Wrapped;
}

const ANYTHING: Word = { text: "…", template: GAP.text, splits: true };
const STANDARD_INPUT = /^\/(?:dev\/(?:stdin|fd\/\d+)|proc\/self\/fd\/\d+)$/;
const SHELLS = new Set(["sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "rbash"]);

const asAnotherUser: Prefix = {
  valued: "-u -g -h -p -C -D -R -T -U -r -t --user --group --host --prompt --chdir --chroot --role --type",
  refine: (command, given) => ({
    moves: optionValue(given, "-D", "--chdir", "-i") !== undefined,
    readsInput: command.length === 0 && optionValue(given, "-s", "-i") !== undefined,
  }),
};

const packageRunner: Prefix = {
  valued: "-p -c -w --package --call --workspace",
  loosely: true,
  refine: (_, given) => ({ scripts: present(optionValue(given, "-c", "--call")) }),
};

const projectRunner: Prefix = {
  valued: "-p -C --python --with --extra --group --package --project --directory",
  loosely: true,
};

/** Wrappers that are a subcommand. */
const RUNNERS: ReadonlyMap<string, Prefix> = new Map([
  ...["npm exec", "pnpm dlx", "yarn dlx"].map((name) => [name, packageRunner] as const),
  ...["pnpm exec", "yarn exec", "uv run", "poetry run", "bundle exec"].map((name) => [name, projectRunner] as const),
]);

const PREFIXES: ReadonlyMap<string, Prefix> = new Map(
  Object.entries<Prefix>({
    builtin: { valued: "", transparent: true },
    nohup: { valued: "", transparent: true },
    setsid: { valued: "", transparent: true },
    exec: { valued: "-a", transparent: true },
    nice: { valued: "-n --adjustment", transparent: true },
    ionice: { valued: "-c -n --class --classdata", transparent: true },
    stdbuf: { valued: "-i -o -e --input --output --error", transparent: true },
    timeout: { valued: "-k -s --kill-after --signal", skip: 1, transparent: true },
    taskset: { valued: "", skip: 1, transparent: true },
    busybox: { valued: "" },
    chroot: { valued: "--userspec --groups", skip: 1, refine: () => ({ moves: true }) },
    strace: { valued: "-a -b -e -E -I -o -O -p -P -s -S -u -X" },
    "xvfb-run": { valued: "-e -f -n -p -s -w --server-args --server-num" },
    sudo: asAnotherUser,
    doas: asAnotherUser,
    npx: packageRunner,
    bunx: packageRunner,
    time: {
      valued: "-f -o --format --output",
      refine: (_, given) => ({ transparent: !optionValue(given, "-o", "--output") }),
    },
    command: {
      valued: "",
      transparent: true,
      refine: (_, given) => (optionValue(given, "-v", "-V") ? { commands: [] } : {}),
    },
    env: {
      valued: "-u -C -S -a --unset --chdir --split-string --argv0",
      transparent: true,
      refine(command, given) {
        const moves = optionValue(given, "-C", "--chdir") !== undefined;
        const line = optionValue(given, "-S", "--split-string");
        // `env` splits this text by rules of its own.
        if (line) return { commands: [], scripts: [spaced([line, ...command])], uncertain: true };
        return { moves, transparent: command.some(({ text }) => !text.includes("=")) };
      },
    },
    flock: {
      valued: "-w -E --timeout --conflict-exit-code",
      skip: 1,
      refine: ([flag, script]) =>
        flag && /^(?:-c|--command)$/.test(flag.text) ? { commands: [], scripts: present(script) } : {},
    },
    watch: { valued: "-n -q --interval", refine: (command) => ({ commands: [], scripts: [spaced(command)] }) },
    xargs: {
      valued: "-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars --process-slot-var",
      transparent: true,
      refine(command, given) {
        const mark = optionValue(given, "-I", "--replace");
        const words = command.length > 0 ? command : [literal("echo")];
        const filled = mark ? fill(words, mark.text || "{}") : [...words, ANYTHING];
        return { commands: [filled], uncertain: given.options.has("-i") || (mark && !isKnown(mark)) };
      },
    },
  }),
);

/** What `program` would run with these arguments, if it is one that runs others. */
export function unwrap(program: string, words: readonly Word[]): Wrapped | undefined {
  const prefix = PREFIXES.get(program);
  if (prefix) return afterPrefix(prefix, words);
  const runner = RUNNERS.get(`${program} ${words[0]?.text}`);
  if (runner) return afterPrefix(runner, words.slice(1));
  if (SHELLS.has(program)) return shell(words);
  const operands = words[0]?.text === "--" ? words.slice(1) : words;
  switch (program) {
    case "eval":
      return { scripts: [spaced(operands)], transparent: true };
    case "trap":
      return {
        scripts: operands.length > 1 && operands[0]?.text[0] !== "-" ? operands.slice(0, 1) : [],
        transparent: true,
      };
    case "alias":
      return { scripts: operands.map(({ text, template }) => ({ text: text.slice(text.indexOf("=") + 1), template })) };
    case "source":
    case ".":
      return operands[0] && scriptFile(operands[0]);
    case "su":
      return { scripts: present(optionValue(splitArguments(words, "-c --command", true), "-c", "--command")) };
    case "hash":
    case "mapfile":
    case "readarray":
      return { uncertain: words.some(({ text }) => /^-\w*[pC]/.test(text)) };
    case "find":
      return find(words);
    default:
      return undefined;
  }
}

function afterPrefix({ valued, skip = 0, transparent, loosely, refine }: Prefix, words: readonly Word[]): Wrapped {
  const given = splitArguments(words, valued);
  const command = given.operands.slice(skip);
  const own = words.slice(0, words.length - command.length);
  const refined = refine?.(command, given);
  const uncertain =
    refined?.uncertain || own.some(({ splits }) => splits) || !given.operands.slice(0, skip).every(isKnown);
  return { commands: command.length > 0 ? [command] : [], transparent, loosely, ...refined, uncertain };
}

function shell(words: readonly Word[]): Wrapped {
  let flags = "";
  let index = 0;
  for (let word = words[0]; word && /^[-+]/.test(word.text); word = words[++index]) {
    if (!isKnown(word)) return { uncertain: true };
    if (/^--(?:version|help)$/.test(word.text)) return {};
    if (/^--?$/.test(word.text)) {
      index++;
      break;
    }
    if (/^--(?:rcfile|init-file)$/.test(word.text)) index++;
    if (word.text.startsWith("--")) continue;
    flags += word.text;
    index += word.text.replace(/[^oO]/g, "").length;
  }
  const operand = words[index];
  // An interactive shell first runs a file of the caller's choosing.
  const transparent = !flags.includes("i");
  if (flags.includes("c")) return { scripts: present(operand), transparent };
  return operand && !flags.includes("s") ? scriptFile(operand) : { readsInput: true, transparent };
}

/** Rules do not look into a script on disk. One that is made on the spot is another matter. */
function scriptFile({ text, template }: Word): Wrapped {
  if (text === "/dev/stdin") return { readsInput: true };
  return { uncertain: template === GAP.text || STANDARD_INPUT.test(template) };
}

function find(words: readonly Word[]): Wrapped {
  const commands: Word[][] = [];
  let open: Word[] | undefined;
  for (const word of words) {
    if (!open) {
      open = /^-(?:exec|ok)(?:dir)?$/.test(word.text) ? [] : undefined;
      if (open) commands.push(open);
    } else if (word.text === ";" || (word.text === "+" && open.at(-1)?.text === "{}")) open = undefined;
    else open.push(word);
  }
  const moves = words.some(({ text }) => text === "-execdir" || text === "-okdir");
  return { commands: commands.map((command) => fill(command, "{}")), moves };
}

function fill(words: readonly Word[], mark: string): Word[] {
  return words.map((word) => ({ ...word, template: word.template.replaceAll(mark, GAP.text), variables: undefined }));
}

function spaced(words: readonly Word[]): Word {
  return concatenate(words.flatMap((word) => [word, literal(" ")]));
}

function present(word: Word | undefined): Word[] {
  return word ? [word] : [];
}
