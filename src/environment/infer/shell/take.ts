// Puts one statement of a script in a plan, or says why not.
import { type Command, missingValue, type Plan, type Role, skip, type Variables } from "../plan.ts";
import { languageOf } from "../projects.ts";
import type { Repository } from "../repository.ts";
import { servicesOfCommand } from "../services.ts";
import type { Call } from "./calls.ts";
import { lateFetch } from "./late.ts";
import { obstacleTo } from "./obstacles.ts";
import { rewrite } from "./rewrite.ts";
import { RUNNER_PROGRAMS, roleOf, roleOfName, SILENT, TEST_ENVIRONMENTS } from "./roles.ts";
import type { Statement } from "./statements.ts";

/** A statement, with the state of the shell that it runs in. */
export interface Placed {
  readonly statement: Statement;
  readonly calls: readonly Call[];
  /** `undefined` outside the repository. */
  readonly folder: string | undefined;
  readonly preamble: readonly string[];
  readonly variables: Variables;
  readonly source: string;
  readonly optional?: boolean;
}

const PRECEDENCE: readonly Role[] = ["test", "start", "install", "lint", "build", "prepare"];

export async function take(
  repository: Repository,
  plan: Plan,
  placed: Placed,
  refusal: string | undefined,
): Promise<void> {
  const { statement, source, preamble, optional, folder = "" } = placed;
  const { text } = statement;
  const writesFile = /(?<![\d&])>\s*[^&\s]/.test(text) && !/>\s*\/dev\//.test(text);
  const calls = placed.calls.filter(({ line }) => !SILENT.test(line));
  if (calls.length === 0 && !writesFile) return;
  // Of `a || b` and the like, only the first command is sure to run.
  const sure = statement.simple
    ? calls.filter((call) => call.statement.simple)
    : calls.slice(0, /^(?:sudo|docker|apt)\b/.test(text) ? 1 : 0);
  for (const call of refusal ? [] : sure) {
    if ((await takeForImage(repository, plan, call, placed)) && call.depth === 0) return;
  }

  const inBackground = text.endsWith("&");
  const role = inBackground ? "start" : calls.length === 0 ? "prepare" : roleOfCalls(calls);
  const programs = calls.flatMap(({ wrappers, words }) => [...wrappers, words].map(([program = ""]) => program));
  const telling = calls.filter(({ line }) => roleOf(line) === role).map(({ words: [program = ""] }) => program);
  const language = [...telling, ...programs].map(languageOf).find(Boolean);
  const variables = Object.fromEntries(Object.entries(placed.variables).filter(([, value]) => !missingValue(value)));
  const command: Command = { text, role, folder, source, language, variables, preamble, programs };

  const obstacle = refusal ? { why: refusal, matters: role === "install" } : obstacleTo(repository, plan, placed, role);
  if (obstacle) {
    if (!refusal) skip(plan, text, source, obstacle.why);
    const isBeforeTests = !plan.commands.some((earlier) => earlier.role === "test");
    if (role === "test" && !optional) plan.commands.push({ ...command, lost: true });
    else if (obstacle.matters && role !== "lint" && isBeforeTests) plan.doubts++;
    return;
  }

  const packages = programs.flatMap((program) => RUNNER_PROGRAMS.get(program) ?? []);
  plan.packages.push(...packages.map((value) => ({ value, source })));
  const offline = role === "install" ? [] : await fetchAhead(repository, plan, command, calls);
  let final = text;
  // A server must not hold on to the shell's output, and an install that CI lets fail must not end `setup`.
  if (inBackground) final = `{ ${text.slice(0, -1)}\n} > /dev/null 2>&1 &`;
  else if (optional && !text.includes("\n")) final = `${text} || true`;
  plan.commands.push({ ...command, text: final, preamble: [...preamble, ...offline] });
}

/** Resolves to the statements that keep the command from fetching the same again. */
async function fetchAhead(
  repository: Repository,
  plan: Plan,
  command: Command,
  calls: readonly Call[],
): Promise<string[]> {
  const offline = new Set<string>();
  for (const call of calls) {
    const fetch = await lateFetch(repository, call);
    if (!fetch) continue;
    const ahead = fetch.whole ? "dependencies" : "tool";
    plan.commands.push({ ...command, text: rewrite(fetch.command), role: "install", folder: call.from, ahead });
    for (const [name, value] of Object.entries(fetch.offline ?? {})) offline.add(`export ${name}=${value}`);
  }
  return [...offline];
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
  if (own.some(({ line }) => line === "make check") && !inner.includes("lint")) return "test";
  const otherwise = own.some(({ line }) => line === "make") ? "build" : "other";
  return named ?? direct ?? first(inner.filter((role) => role !== "prepare")) ?? otherwise;
}

/** Takes what belongs in the image or beside it, and is no command of the sandbox's. */
async function takeForImage(repository: Repository, plan: Plan, call: Call, placed: Placed): Promise<boolean> {
  const { words, line } = call;
  if (missingValue(line)) return false;
  if (!/^apt(?:-get)? /.test(line)) return servicesOfCommand(repository, plan, call, placed);
  const names = words.includes("install") ? words.slice(words.indexOf("install") + 1) : [];
  // A version that Ubuntu has is none that Debian has.
  const packages = names.map((name) => name.replace(/=.*/, "")).filter((name) => /^[a-z0-9][a-z0-9.+-]+$/.test(name));
  plan.packages.push(...packages.map((value) => ({ value, source: placed.source })));
  return true;
}
