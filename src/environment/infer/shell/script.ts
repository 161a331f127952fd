// Follows a step's script from statement to statement, as the shell would.
import { missingValue, type Plan, skip, UNKNOWN, type Variables, WHY } from "../plan.ts";
import { inside, type Repository } from "../repository.ts";
import { callsOf } from "./calls.ts";
import { rewrite } from "./rewrite.ts";
import { leftOut } from "./roles.ts";
import { type Statement, statementsOf } from "./statements.ts";
import { type Placed, take } from "./take.ts";

export interface Script {
  readonly text: string;
  readonly folder: string;
  readonly variables: Variables;
  readonly source: string;
  /** What its author called it. */
  readonly name?: string;
  /** Set when none of it may be taken. It is still read, to learn whether it held the tests. */
  readonly refusal?: string;
  /** Set when its failure fails nothing, so that it is no check. */
  readonly optional?: boolean;
}

/** What a script wrote to GitHub's files for later steps, by the name of the file's variable. */
export type Written = { readonly file: string; readonly value: string }[];

const MAX_STATEMENTS = 100;
const MAX_STATEMENT_LENGTH = 4000;
const NAMED = [
  [/^(?:install|set ?up|bootstrap)\b/i, "install"],
  [/^(?:run )?(?:the |unit |all )?(?:tests?|specs|test suite)$/i, "test"],
] as const;

export async function readScript(repository: Repository, plan: Plan, script: Script): Promise<Written> {
  const { source, optional } = script;
  repository.spend(script.text.length * 2);
  const statements = statementsOf(script.text);
  const isLong = ({ text }: Statement): boolean => text.length > MAX_STATEMENT_LENGTH;
  if (!statements || statements.length > MAX_STATEMENTS || statements.some(isLong)) {
    skip(plan, script.text, source, "It is too long, or could not be read as a shell script.");
    plan.doubts++;
    return [];
  }

  const written: Written = [];
  const folders: (string | undefined)[] = [script.folder];
  const preamble: string[] = [];
  const variables = { ...script.variables };
  const placed: Placed[] = [];
  let publishes = false;
  for (const original of statements) {
    const statement = statementsOf(rewrite(withProgram(original.text, variables)))?.[0] ?? original;
    const { text, commands, declares, simple } = statement;
    const [program = "", operand = "~"] = (simple && commands[0]) || [];
    const folder = folders.at(-1);
    const calls = await callsOf(repository, statement, folder ?? "");
    publishes ||= calls.some(({ line }) => leftOut(line)?.why === WHY.publishes);

    const file = /\$\{?(GITHUB_(?:ENV|PATH|OUTPUT))\b/.exec(text)?.[1];
    if (file) {
      written.push(...writtenBy(statement, variables).map((value) => ({ file, value })));
    } else if (program === "cd" || program === "pushd") {
      if (program === "cd") folders.pop();
      folders.push(folder === undefined ? undefined : folderAt(folder, operand));
    } else if (program === "popd") {
      folders.pop();
    } else if (declares && missingValue(text)) {
      for (const [, name = ""] of text.matchAll(/(?<!\w)(\w+)=/g)) variables[name] = text;
    } else if (declares || program === "source" || program === ".") {
      // Python's virtual environment is active already.
      if (declares || !/activate|venv/i.test(text)) preamble.push(text);
    } else {
      placed.push({ statement, calls, folder, preamble: [...preamble], variables: { ...variables }, source, optional });
    }
  }

  // The rest of a step that publishes is there for that purpose.
  const secret = missingValue(script.text) === WHY.secret ? WHY.secret : undefined;
  const refusal = script.refusal ?? (publishes ? WHY.publishes : secret);
  if (refusal) skip(plan, script.text, source, refusal);
  const known = plan.commands.length;
  for (const statement of placed) await take(repository, plan, statement, refusal);
  // Where the commands do not say what they are for, the step's name may.
  const [, role] = NAMED.find(([pattern]) => pattern.test(script.name ?? "")) ?? [];
  const added = plan.commands.slice(known);
  if (role && !optional && !added.some((command) => command.role === "test")) {
    plan.commands.splice(
      known,
      added.length,
      ...added.map((command) => (command.role === "other" ? { ...command, role } : command)),
    );
  }
  if (!refusal) return written;
  return written.map(({ file, value }) => ({ file, value: `${value.split("=", 1)}=${UNKNOWN}` }));
}

/** The folder that a path leads to, if it is in the repository. */
export function folderAt(folder: string, path: string): string | undefined {
  const fromRoot = path.split(/\$\{?GITHUB_WORKSPACE\}?/)[1];
  return fromRoot === undefined ? inside(folder, path) : inside("", `.${fromRoot}`);
}

/** Spells out a program that is named by a variable, as in `$CARGO test`. */
function withProgram(text: string, variables: Variables): string {
  return text.replace(/^\$\{?(\w+)\}?(?= )/, (whole, name) =>
    /^[\w ./-]+$/.test(variables[name] ?? "") ? `${variables[name]}` : whole,
  );
}

/** Only a plain `echo` tells its value. Any other statement makes the names that it mentions unknown. */
function writtenBy({ text, simple, commands }: Statement, variables: Variables): string[] {
  const [program, ...words] = commands[0] ?? [];
  const value = words
    .join(" ")
    .replace(/\$\{?(\w+)\}?/g, (whole, name) =>
      /^(?:HOME|PATH|GITHUB_WORKSPACE)$/.test(name) ? `$${name}` : (variables[name] ?? whole),
    );
  if (simple && program === "echo" && !/`|\$(?!HOME|PATH|GITHUB_WORKSPACE)|^-|<</.test(value)) return [value];
  return [...text.matchAll(/(?<!\w)([\w-]+)(?:=|<<)/g)].map(([, name]) => `${name}=${UNKNOWN}`);
}
