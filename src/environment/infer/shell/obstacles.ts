import { missingValue, type Plan, type Role, WHY } from "../plan.ts";
import { inside, type Repository } from "../repository.ts";
import type { Call } from "./calls.ts";
import { absentProgram, leftOut, type Obstacle, roleOf, TEST_ENVIRONMENTS } from "./roles.ts";
import type { Placed } from "./take.ts";

const serious = (why: string): Obstacle => ({ why, matters: true });

/** What keeps a statement from running in a sandbox, if anything does. */
export function obstacleTo(repository: Repository, plan: Plan, placed: Placed, role: Role): Obstacle | undefined {
  const { statement, preamble, variables, folder, optional, calls } = placed;
  const { text } = statement;
  const names = [...[...preamble, text].join("\n").matchAll(/\$\{?(\w+)/g)].map(([, name = ""]) => name);
  const missing = missingValue([text, ...names.map((name) => variables[name])].join());
  if (missing) return serious(missing);
  if (names.some((name) => /^(?:GITHUB_(?!WORKSPACE$)|RUNNER_|ACTIONS_)/.test(name))) return serious(WHY.unknown);
  if (folder === undefined) return serious("It runs outside the repository.");
  const mayFail = optional || /\|\| *(?:true|:|exit 0|echo [^;&|]*)$/.test(text);
  if (mayFail && (role === "test" || role === "lint")) return { why: "CI lets it fail.", matters: false };

  const isInstalled = (program: string): boolean =>
    [
      ...plan.commands.filter((earlier) => earlier.role === "install").map((earlier) => earlier.text),
      ...plan.packages.map(({ value }) => value),
      ...calls.map(({ line }) => line).filter((line) => roleOf(line) === "install"),
    ].some((install) => install.includes(program.replace(/^cargo-(?=clippy|fmt)/, "")));

  // A script of the repository's may use Docker or root only on request, in a branch of its own.
  for (const call of calls.filter(({ depth, statement }) => depth === 0 || statement.simple)) {
    const { line, wrappers, depth } = call;
    const found = depth === 0 ? (leftOut(line) ?? ofOwnCall(repository, call, folder)) : leftOut(line);
    if (found && (depth === 0 || found.matters)) return found;
    if (wrappers.some(([name]) => name === "sudo")) return serious("It needs root.");
    if (TEST_ENVIRONMENTS.test(line)) {
      return { why: "It makes environments of its own, which needs the network.", matters: false };
    }
    if (role !== "install" && wrappers.some((words) => /^(?:\S+ dlx|pipx run)/.test(words.join(" ")))) {
      return serious("It fetches its program each time.");
    }
    const absent = absentProgram(line);
    if (absent && !isInstalled(absent)) return serious(`It needs ${absent}, which the image lacks.`);
  }
  return undefined;
}

/** A runner's checkout is thrown away, and its job has the files that its earlier steps built. */
function ofOwnCall(
  repository: Repository,
  { line, words: [program, ...rest] }: Call,
  folder: string,
): Obstacle | undefined {
  const removed = program === "rm" ? rest : program === "mv" ? rest.slice(0, -1) : [];
  if (removed.some((path) => repository.holds(inside(folder, path))))
    return serious("It removes files of the repository.");
  const isBuilt = /\.whl\b|\bdist\/|\.tgz\b/.test(line) && program !== "curl" && program !== "wget";
  return isBuilt && roleOf(line) === "install" ? serious("It installs a package that the workflow builds.") : undefined;
}
