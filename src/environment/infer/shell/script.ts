// Sorts the statements of a step's script into a plan.
import { type Command, missingValue, type Plan, type Role, skip, UNKNOWN, type Variables, WHY } from "../plan.ts";
import { languageOf } from "../projects.ts";
import { inside, type Repository } from "../repository.ts";
import { servicesOfCommand } from "../services.ts";
import { type Call, callsOf } from "./calls.ts";
import { lateFetch } from "./late.ts";
import { rewrite } from "./rewrite.ts";
import { absentProgram, leftOut, RUNNER_PROGRAMS, roleOf, roleOfName, SILENT, TEST_ENVIRONMENTS } from "./roles.ts";
import { type Statement, statementsOf } from "./statements.ts";

export interface Script {
  readonly text: string;
  readonly folder: string;
  readonly variables: Variables;
  readonly source: string;
  /** Set when none of it may be taken. It is still read, to learn whether it held the tests. */
  readonly refusal?: string;
  /** Set when its failure fails nothing, so that it is no check. */
  readonly optional?: boolean;
}

/** What a script wrote to GitHub's files for later steps, by the name of the file's variable. */
export type Written = { readonly file: string; readonly value: string }[];

const MAX_STATEMENTS = 100;
const MAX_STATEMENT_LENGTH = 4000;
const CHECKS: readonly Role[] = ["test", "lint"];
const PRECEDENCE: readonly Role[] = ["test", "start", "install", "lint", "build", "prepare"];

export async function readScript(repository: Repository, plan: Plan, script: Script): Promise<Written> {
  const { source } = script;
  repository.spend(script.text.length * 2);
  const statements = statementsOf(script.text);
  if (
    !statements ||
    statements.length > MAX_STATEMENTS ||
    statements.some(({ text }) => text.length > MAX_STATEMENT_LENGTH)
  ) {
    skip(plan, script.text, source, "It is too long, or could not be read as a shell script.");
    plan.doubts++;
    return [];
  }

  const written: Written = [];
  const state = { folders: [script.folder] as (string | undefined)[], preamble: [] as string[] };
  const variables = { ...script.variables };
  const read: {
    statement: Statement;
    calls: Call[];
    folder: string | undefined;
    preamble: string[];
    variables: Variables;
  }[] = [];
  for (const original of statements) {
    const statement = statementsOf(rewrite(withProgram(original.text, variables)))?.[0] ?? original;
    const { text, commands, declares, simple } = statement;
    const [program, ...operands] = commands[0] ?? [];
    const folder = state.folders.at(-1);
    const isSourced = simple && (program === "source" || program === ".");
    const file = /\$\{?(GITHUB_(?:ENV|PATH|OUTPUT))\b/.exec(text)?.[1];
    if (file) {
      written.push(...writtenBy(statement, variables).map((value) => ({ file, value })));
    } else if (simple && (program === "cd" || program === "pushd")) {
      const to = folder === undefined ? undefined : folderAt(folder, operands[0] ?? "~");
      state.folders.splice(program === "cd" ? -1 : state.folders.length, 1, to);
    } else if (simple && program === "popd") {
      state.folders.pop();
    } else if (declares && missingValue(text)) {
      for (const [, name = ""] of text.matchAll(/(?<!\w)(\w+)=/g)) variables[name] = text;
    } else if (isSourced && /activate|venv/i.test(text)) {
      // The environment is active already.
    } else if (declares || isSourced) {
      state.preamble.push(text);
      if (commands.length > 0)
        read.push({
          statement: { ...statement, declares: true },
          calls: await callsOf(repository, statement, folder ?? ""),
          folder,
          preamble: [],
          variables,
        });
    } else {
      const calls = await callsOf(repository, statement, folder ?? "");
      read.push({ statement, calls, folder, preamble: [...state.preamble], variables: { ...variables } });
    }
  }

  // The rest of a step that publishes is there for that purpose.
  const publishes = read.some(({ calls }) => calls.some(({ line }) => leftOut(line)?.why === WHY.publishes));
  const secret = missingValue(script.text) === WHY.secret ? WHY.secret : undefined;
  const refusal = script.refusal ?? (publishes ? WHY.publishes : secret);
  if (refusal) skip(plan, script.text, source, refusal);
  for (const { statement, calls, folder, ...shell } of read) {
    if (!statement.declares) await take(repository, plan, statement, calls, { ...script, ...shell, refusal }, folder);
  }
  return refusal
    ? written.map(({ file, value }) => ({ file, value: value.replace(/=.*|^[^=]*$/s, `=${UNKNOWN}`) }))
    : written;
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

async function take(
  repository: Repository,
  plan: Plan,
  statement: Statement,
  all: readonly Call[],
  script: Script & { readonly preamble: readonly string[] },
  folder: string | undefined,
): Promise<void> {
  const { source, refusal, preamble } = script;
  const { text } = statement;
  const writesFile = /(?<![\d&])>\s*[^&\s]/.test(text) && !/>\s*\/dev\//.test(text);
  const calls = all.filter(({ line }) => !SILENT.test(line));
  if (calls.length === 0 && !writesFile) return;

  const role = text.endsWith("&") ? "start" : calls.length === 0 ? "prepare" : roleOfCalls(calls);
  const programs = calls.flatMap(({ wrappers, words }) => [...wrappers, words].map(([program = ""]) => program));
  const tested = calls.filter(({ line }) => roleOf(line) === role).map(({ words: [program = ""] }) => program);
  const language = [...tested, ...programs].map(languageOf).find(Boolean);
  const variables = Object.fromEntries(Object.entries(script.variables).filter(([, value]) => !missingValue(value)));
  const command: Command = { text, role, folder: folder ?? "", source, language, variables, preamble, programs };

  if (!refusal && statement.simple) {
    for (const call of calls.filter((call) => call.statement.simple)) {
      if ((await takeForImage(repository, plan, call, script)) && call.depth === 0) return;
    }
  }
  const obstacle = refusal
    ? { why: refusal, matters: role === "install" }
    : obstacleTo(repository, plan, command, calls, script, folder);
  if (obstacle) {
    if (!refusal) skip(plan, text, source, obstacle.why);
    if (role === "test" && !script.optional) plan.commands.push({ ...command, lost: true });
    else if (obstacle.matters && role !== "lint" && !plan.commands.some((earlier) => earlier.role === "test"))
      plan.doubts++;
    return;
  }

  plan.packages.push(
    ...programs.flatMap((program) => RUNNER_PROGRAMS.get(program) ?? []).map((value) => ({ value, source })),
  );
  let offline: Variables = {};
  for (const call of role === "install" ? [] : calls) {
    const fetch = await lateFetch(repository, call);
    if (!fetch) continue;
    const place = call.depth === 0 ? command.folder : call.folder;
    plan.commands.push({
      ...command,
      text: rewrite(fetch.command),
      role: "install",
      folder: place,
      ahead: fetch.whole ? "dependencies" : "tool",
    });
    offline = { ...offline, ...fetch.offline };
  }
  const exports = Object.entries(offline).map(([name, value]) => `export ${name}=${value}`);
  // A failing install that CI lets pass must not end `setup`. A server must not hold on to the shell's output.
  const lenient = script.optional && !text.includes("\n") ? `${text} || true` : text;
  const final = text.endsWith("&") ? `{ ${text.slice(0, -1)}\n} > /dev/null 2>&1 &` : lenient;
  plan.commands.push({ ...command, text: final, preamble: [...preamble, ...exports] });
}

/** A script's name says more than what it calls: `build` may well run a linter, and `test` an install. */
function roleOfCalls(calls: readonly Call[]): Role {
  const first = (roles: readonly (Role | undefined)[]): Role | undefined =>
    PRECEDENCE.find((role) => roles.includes(role));
  const own = calls.filter(({ depth }) => depth === 0);
  const inner = calls
    .filter(({ depth }) => depth > 0)
    .map(({ line, names }) => roleOf(line) ?? first(names.map(roleOfName).filter((role) => role === "test")));
  if (own.some(({ line }) => TEST_ENVIRONMENTS.test(line))) {
    return own.some(({ line }) => /lint|docs?\b|typ(?:e|ing)|mypy|style|format|build|pre-commit/.test(line))
      ? "lint"
      : "test";
  }
  const direct = first(own.map(({ line }) => roleOf(line)));
  if (direct && direct !== "build") return direct;
  const named = first(own.flatMap(({ names }) => names.map(roleOfName)));
  if (inner.includes("test") && named !== "install" && named !== "build") return "test";
  const otherwise = own.some(({ line }) => line === "make") ? "build" : "other";
  return named ?? direct ?? first(inner.filter((role) => role !== "prepare")) ?? otherwise;
}

/** Takes what belongs in the image or beside it, and is no command of the sandbox's. */
async function takeForImage(repository: Repository, plan: Plan, call: Call, script: Script): Promise<boolean> {
  const { words, line } = call;
  if (missingValue(line)) return false;
  if (!/^apt(?:-get)? /.test(line)) return servicesOfCommand(repository, plan, call, script);
  const names = words.includes("install") ? words.slice(words.indexOf("install") + 1) : [];
  // A version that Ubuntu has is none that Debian has.
  const packages = names.map((name) => name.replace(/=.*/, "")).filter((name) => /^[a-z0-9][a-z0-9.+-]+$/.test(name));
  plan.packages.push(...packages.map((value) => ({ value, source: script.source })));
  return true;
}

function obstacleTo(
  repository: Repository,
  plan: Plan,
  { text, role, preamble = [] }: Command,
  calls: readonly Call[],
  script: Script,
  folder: string | undefined,
): { why: string; matters: boolean } | undefined {
  const serious = (why: string): { why: string; matters: boolean } => ({ why, matters: true });
  const names = [...[...preamble, text].join("\n").matchAll(/\$\{?(\w+)/g)].map(([, name = ""]) => name);
  const ofGitHub = names.some((name) => /^(?:GITHUB|RUNNER|ACTIONS)_/.test(name) && name !== "GITHUB_WORKSPACE");
  const missing = missingValue([text, ...names.map((name) => script.variables[name])].join());
  if (missing ?? ofGitHub) return serious(missing ?? WHY.unknown);
  if (folder === undefined) return serious("It runs outside the repository.");
  if (CHECKS.includes(role) && (script.optional || /\|\| *(?:true|:|exit 0|echo [^;&|]*)$/.test(text))) {
    return { why: "CI lets it fail.", matters: false };
  }

  for (const { line, words, depth, wrappers, statement } of calls) {
    const isSure = depth === 0 || statement.simple;
    // A script of the repository's may well make its own virtual environment, or use Docker only on request.
    const found = leftOut(line);
    if (found && (depth === 0 || (isSure && found.matters))) return found;
    const isTracked = (word: string): boolean => repository.holds(inside(folder, word));
    if (depth === 0 && /^(?:rm|mv) /.test(line) && words.slice(1, words[0] === "mv" ? -1 : undefined).some(isTracked)) {
      return serious("It removes files of the repository.");
    }
    if (isSure && wrappers.some(([name]) => name === "sudo")) return serious("It needs root.");
    if (isSure && TEST_ENVIRONMENTS.test(line)) {
      return {
        why: "It makes environments of its own, which needs the network. The tests run directly.",
        matters: false,
      };
    }
    if (role === "install" && depth === 0 && /\.whl\b|\bdist\/|\.tgz\b/.test(line) && !/^(?:curl|wget) /.test(line)) {
      return serious("It installs a package that the workflow builds.");
    }
    const absent = isSure && absentProgram(line);
    const isInstalled = (name: string): boolean =>
      [
        ...plan.commands.filter((earlier) => earlier.role === "install").map((earlier) => earlier.text),
        ...plan.packages.map(({ value }) => value),
        ...calls.filter((call) => roleOf(call.line) === "install").map((call) => call.line),
      ].some((install) => install.includes(name.replace(/^cargo-(?=clippy|fmt)/, "")));
    if (absent && !isInstalled(absent)) return serious(`It needs ${absent}, which the image lacks.`);
  }
  return undefined;
}
