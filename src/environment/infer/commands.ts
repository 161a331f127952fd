// Decides which of the commands that were found go in `setup`, `start` and `verify`.
import { posix } from "node:path";
import type { Recipe } from "../../config/schema/environment.ts";
import { javaInstall } from "./languages/java.ts";
import type { Project } from "./languages/language.ts";
import { type Command, ownersOf, type Plan, type Role, skip, testsOf } from "./plan.ts";
import { LANGUAGES, languageOf } from "./projects.ts";
import { contains, type Repository } from "./repository.ts";
import type { Sources } from "./sources.ts";

interface Phases {
  readonly setup: Command[];
  readonly start: Command[];
  readonly verify: Command[];
}

export interface Commands extends Phases {
  /** The projects that these commands install or test. */
  readonly projects: Project[];
}

/** Tools that an inferred `setup` installs, and one that was written by hand may not. */
const MANAGERS = /^(?:pnpm|yarn|bunx?|uvx?|poetry|pdm|pipenv)$/;

/** The programs that begin the commands of these lines. It needs no parser, and misses those inside wrappers. */
export function programsIn(lines: readonly string[] = []): string[] {
  const commands = lines.flatMap((line) => line.split(/[;&|(\n]/));
  return commands.map((command) => posix.basename(command.split(/\s+/).find((word) => /^[^=]+$/.test(word)) ?? ""));
}

export function chooseCommands(repository: Repository, sources: Sources, given: Partial<Recipe>): Commands {
  const { projects, jobs, preparation } = sources;
  const isAvailable = (program: string): boolean =>
    !given.setup || !MANAGERS.test(program) || given.setup.some((line) => line.includes(program.replace(/x$/, "")));
  const canRun = ({ programs = [], text, source }: Command): boolean => {
    if (programs.every(isAvailable)) return true;
    skip(repository, text, source, "It needs a package manager that the configured `setup` does not install.");
    return false;
  };

  const prepared = preparation?.commands.filter(({ role }) => role !== "test" && role !== "lint") ?? [];
  const chosen: Commands = {
    setup: prepared.filter(({ role }) => role !== "start"),
    start: prepared.filter((command) => command.role === "start" && canRun(command)),
    verify: [],
    projects: [],
  };
  const isPrepared = chosen.setup.length > 0;
  for (const plan of new Set(jobs.values())) {
    const { setup, start, verify } = divide(plan);
    // Beside Copilot's setup steps, a job adds only the tools that its own checks call.
    const tools = verify
      .flatMap(({ programs = [] }) => programs)
      .filter((name) => !/^(?:.{0,3}|node|python3?|pnpm|yarn|poetry|cargo|bundle)$/.test(name));
    chosen.setup.push(
      ...setup.filter(({ ahead, text }) => !isPrepared || ahead || tools.some((name) => text.includes(name))),
    );
    chosen.start.push(...start.filter(canRun));
    chosen.verify.push(...verify.filter(canRun));
  }

  const hasTests = jobs.size > 0 || projects.some(({ test }) => test.length > 0);
  const configured = { folder: "", programs: programsIn([...(given.start ?? []), ...(given.verify ?? [])]) };
  const installs: Command[] = [];
  for (const project of projects) {
    const { language, folder, source, test } = project;
    const isUsed = [...chosen.setup, ...chosen.verify, configured].some(
      (command) =>
        (contains(command.folder, folder) || contains(folder, command.folder)) &&
        command.programs?.some((program) => languageOf(program) === language),
    );
    // Where CI tests other projects and not this one, one that lies deep in the tree is taken for a sideline.
    const isTested = jobs.has(project) || (test.length > 0 && (jobs.size === 0 || !folder.includes("/")));
    const isKnown = chosen.projects.some((other) => other.language === language);
    if (!isTested && (!isUsed || isKnown) && hasTests) {
      skip(repository, `The project in ${folder || "the root"}`, source, "No tests of it were found that CI runs.");
      continue;
    }
    const { setup, verify } = whatIsMissing(project, sources, chosen, isTested, isAvailable);
    chosen.projects.push(project);
    chosen.verify.push(...verify);
    installs.push(...setup);
  }
  // Tools and builds may depend on the projects' own dependencies.
  const later = chosen.setup.findIndex(({ ahead, role }) => ahead === "tool" || role === "build" || role === "other");
  chosen.setup.splice(later < 0 ? chosen.setup.length : later, 0, ...installs);
  return chosen.verify.some(({ role }) => role === "test") ? chosen : { ...chosen, verify: [] };
}

/** The project's usual commands, as far as those that were chosen do not do their work. */
function whatIsMissing(
  project: Project,
  { projects, jobs }: Sources,
  chosen: Commands,
  isTested: boolean,
  isAvailable: (program: string) => boolean,
): Omit<Phases, "start"> {
  const { language, folder, source } = project;
  const job = jobs.get(project);
  const belongs = (command: Command): boolean => ownersOf(command, projects).includes(project);
  const has = (role: Role): boolean => chosen.verify.some((command) => command.role === role && belongs(command));
  const needsTests = isTested && !(job && has("test"));
  const usual = (role: Role, lines: readonly string[] = []): Command[] => {
    const variables = role !== "install" && job ? testsOf(job, project, projects)[0]?.variables : undefined;
    return lines.map((text) => ({ text, role, folder, source, language, variables, programs: programsIn([text]) }));
  };

  const buildTool = chosen.verify.map(({ text }) => /^(?:\.\/)?(?:mvn|gradle)w?(?= |$)/.exec(text)?.[0]).find(Boolean);
  const isInstalled = chosen.setup.some((command) => installsDependencies(command) && belongs(command));
  // A job whose Python tests cannot run here has seldom installed what the usual ones need.
  const needsInstall = !isInstalled || LANGUAGES[language].fetchesLate || (needsTests && language === "python");
  const install = language === "java" && buildTool ? [javaInstall(buildTool)] : project.install;
  const setup = needsInstall ? usual("install", install) : [];

  if (!needsTests) return { setup, verify: [] };
  const isPlain = project.plainTest && !Object.keys(project.managers ?? {}).every(isAvailable);
  if (isPlain) return { setup, verify: usual("test", project.plainTest) };
  return { setup, verify: [...usual("build", has("build") ? [] : project.build), ...usual("test", project.test)] };
}

function installsDependencies({ role, ahead, text }: Command): boolean {
  const onlyTools =
    / (?:-g|--global)\b|^(?:curl|wget|git|gem|npx|"\$HOME)|pip install(?: -\S+| pip| setuptools| wheel)+$/;
  return role === "install" && ahead !== "tool" && !onlyTools.test(text);
}

/** Sorts a job's commands. Of those after its last test, only checks are kept. */
function divide(plan: Plan): Phases {
  const all = plan.commands;
  const isInstall = (command: Command): boolean => installsDependencies(command) && !command.ahead;
  // An install after the tests begins another round, such as with older dependencies.
  const tested = new Set<string>();
  const nextRound = all.findIndex((command) => {
    const place = `${command.language} ${command.folder}`;
    if (command.role === "test") tested.add(place);
    return isInstall(command) && tested.has(place);
  });
  const round = all.slice(0, nextRound < 0 ? undefined : nextRound);
  const lastTest = round.findLastIndex(({ role }) => role === "test");
  const lastInstall = round.slice(0, lastTest).findLastIndex(isInstall);
  const hasTests = round.some(({ role, lost }) => role === "test" && !lost);

  const phases: Phases = { setup: [], start: [], verify: [] };
  for (const [index, command] of all.entries()) {
    const { role, lost, text, source, language, ahead } = command;
    if (lost) continue;
    // In other languages, a build after the tests makes packages for release.
    const isCheck = role === "lint" || ahead || (role === "build" && (language === "node" || language === "go"));
    if (index >= round.length || (index > lastTest && !(isCheck && hasTests))) {
      if (!ahead) skip(plan, text, source, "It comes after the tests.");
      continue;
    }
    const needsNoBuild = / config /.test(text) || phases.verify.every((check) => check.role === "lint");
    const isSetup =
      role === "install" || (role === "other" && index < lastInstall) || (role === "prepare" && needsNoBuild);
    phases[role === "start" ? "start" : isSetup ? "setup" : "verify"].push(command);
  }
  return phases;
}
