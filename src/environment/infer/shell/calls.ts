// Follows a command into the repository's own scripts: those of package.json, make targets and shell files.
import { posix } from "node:path";
import { inside, type Repository, record, text } from "../repository.ts";
import { type Unwrapped, unwrap } from "./roles.ts";
import { type Statement, statementsOf } from "./statements.ts";

const MAX_DEPTH = 4;
const MAX_CALLS = 300;

export interface Call extends Unwrapped {
  readonly line: string;
  /** Where its shell is. */
  readonly from: string;
  /** Where it works, which an option such as `--prefix` can change. */
  readonly folder: string;
  /** The scripts or targets that it runs. */
  readonly names: readonly string[];
  /** The statement that it is part of. */
  readonly statement: Statement;
  /** 0 for the statement's own commands. */
  readonly depth: number;
}

/** Every command that the statement is seen to run. */
export async function callsOf(repository: Repository, statement: Statement, folder: string): Promise<Call[]> {
  const calls: Call[] = [];
  const seen = new Set<string>();
  async function visit(current: Statement, at: string, depth: number): Promise<void> {
    for (const words of current.commands) {
      if (depth > 0 && calls.length >= MAX_CALLS) return;
      repository.spend(0);
      const command = unwrap(words);
      const place = inside(at, optionValue(command.words, /^(?:-C|--(?:prefix|dir|cwd|directory))$/) ?? ".") ?? at;
      const { names, scripts } = await scriptsOf(repository, command, place, words.at(-1) ?? "");
      const line = command.words.join(" ");
      calls.push({ ...command, line, from: at, folder: place, names, statement: current, depth });
      for (const script of depth < MAX_DEPTH ? scripts : []) {
        if (seen.has(`${place} ${script}`)) continue;
        seen.add(`${place} ${script}`);
        repository.spend(script.length);
        let here = place;
        for (const inner of statementsOf(script) ?? []) {
          await visit(inner, here, depth + 1);
          const [program, target = "~"] = (inner.simple && inner.commands[0]) || [];
          if (program === "cd") here = inside(here, target) ?? here;
        }
      }
    }
  }
  await visit(statement, folder, 0);
  return calls;
}

export function optionValue(words: readonly string[], option: RegExp): string | undefined {
  const parts = words.flatMap((word) => /^(--[\w-]+)=(.*)/.exec(word)?.slice(1) ?? [word]);
  const index = parts.findIndex((word) => option.test(word));
  return index < 0 ? undefined : parts[index + 1];
}

async function scriptsOf(
  repository: Repository,
  { words: [program = "", ...rest], path, wrappers }: Unwrapped,
  folder: string,
  last: string,
): Promise<{ names: string[]; scripts: string[] }> {
  const own = rest.slice(0, rest.includes("--") ? rest.indexOf("--") : undefined);
  const takesValue = /^(?:-[CFf]|--(?:prefix|dir|cwd|directory|filter|workspace)|workspace)$/;
  const operands = own.filter((word, index) => !/^-|=/.test(word) && !takesValue.test(own[index - 1] ?? ""));
  // `bash -c 'a b'` has a whole script as its one word.
  if (wrappers.at(-1)?.some((word) => /^-\w*c$/.test(word))) return { names: [], scripts: [last] };

  if (/^(?:npm|pnpm|yarn|bun|turbo|lerna|nx|run-[sp]|npm-run-all)$/.test(program)) {
    const named = operands.filter((word) => !/^(?:run|run-script|run-many|workspaces?|foreach|recursive)$/.test(word));
    const names = (/run-/.test(program) ? named : named.slice(0, 1)).map((name) => (name === "t" ? "test" : name));
    const all = record(await repository.json(repository.first(folder, "package.json")), "scripts");
    const scripts = names.flatMap((name) => [`pre${name}`, name, `post${name}`].map((key) => text(all[key])));
    // `yarn jest` runs a program, where no script has that name.
    const asProgram = /^(?:pnpm|yarn|bun)$/.test(program) && !own.includes("run") && !scripts.some(Boolean);
    return { names, scripts: asProgram ? [own.slice(own.indexOf(names[0] ?? "")).join(" ")] : scripts.filter(Boolean) };
  }
  if (program === "make") {
    const makefile = (await repository.text(repository.first(folder, "GNUmakefile", "Makefile", "makefile"))) ?? "";
    repository.spend(makefile.length / 10);
    return { names: operands, scripts: recipes(makefile, operands) };
  }
  if (/^(?:rake|just|task|mise)$/.test(program)) return { names: operands, scripts: [] };
  if (/^(?:node|python[\d.]*|ruby|tsx)$/.test(program) && !own.some((word) => /^-[cep]$/.test(word))) {
    return { names: operands.slice(0, 1).map((name) => name.replace(/\.\w+$/, "")), scripts: [] };
  }

  const file =
    (path.includes("/") || path.endsWith(".sh")) && !/^(?:mvnw|gradlew)$/.test(program) && inside(folder, path);
  if (!file) return { names: [], scripts: [] };
  const content = (await repository.text(file)) ?? "";
  const isShell = file.endsWith(".sh") || /^#!.*sh\b/.test(content);
  return { names: [posix.parse(file).name], scripts: isShell ? [content] : [] };
}

/** The lines that these targets run, after those of their prerequisites. With no target, make takes the first. */
function recipes(makefile: string, targets: readonly string[]): string[] {
  const variables = new Map([["MAKE", "make"]]);
  const rules = new Map<string, { needs: string[]; lines: string[] }>();
  let rule: { needs: string[]; lines: string[] } | undefined;
  const expand = (line: string): string =>
    line.replace(/\$[({](\w+)[)}]/g, (whole, name) => variables.get(name) ?? whole).slice(0, 2000);
  for (const line of makefile.replaceAll("\\\n", " ").split("\n")) {
    const [, name, value] = /^(\w+) *[:?]?= *(.*)/.exec(line) ?? [];
    const [, heads, needs] = /^(\w[^:=#]*):([^=#]*)(?:#|$)/.exec(line) ?? [];
    if (line.startsWith("\t")) rule?.lines.push(expand(line.replace(/^\s*[@+-]*/, "")));
    else if (name && value !== undefined) variables.set(name, expand(value));
    else if (heads) {
      rule = { needs: needs?.match(/\S+/g) ?? [], lines: [] };
      for (const head of heads.match(/\S+/g) ?? []) rules.set(head, rule);
    }
  }

  const reached = new Set(targets.length > 0 ? targets : [...rules.keys()].slice(0, 1));
  for (const target of reached) for (const need of rules.get(target)?.needs ?? []) reached.add(need);
  return [...reached].reverse().flatMap((target) => rules.get(target)?.lines ?? []);
}
