// Decides which of the commands that were found go in `setup`, `start` and `verify`.
import { posix } from "node:path";
import { javaInstall } from "./languages/java.ts";
import type { Project } from "./languages/language.ts";
import { type Command, ownersOf, type Plan, type Role, skip, testsOf } from "./plan.ts";
import { LANGUAGES } from "./projects.ts";
import type { Repository } from "./repository.ts";

export interface Sources {
  readonly projects: readonly Project[];
  /** The job that tests each project. */
  readonly jobs: ReadonlyMap<Project | undefined, Plan>;
  /** What the repository says of setting up, apart from any tests: Copilot's setup steps, or a devcontainer. */
  readonly preparation?: Plan;
}

export interface Commands {
  readonly setup: Command[];
  readonly start: Command[];
  readonly verify: Command[];
  /** The projects that these commands install or test. */
  readonly projects: Project[];
}

/** Tools that an inferred `setup` installs, and one that was written by hand may not. */
const INSTALLED = /^(?:pnpm|yarn|bunx?|uvx?|poetry|pdm|pipenv)$/;

export function chooseCommands(
  repository: Repository,
  sources: Sources,
  ownSetup: readonly string[] | undefined,
): Commands {
  const { projects, jobs, preparation } = sources;
  const chosen: Commands = { setup: [], start: [], verify: [], projects: [] };
  const isAvailable = (program: string): boolean =>
    !ownSetup || !INSTALLED.test(program) || ownSetup.some((line) => line.includes(program.replace(/x$/, "")));

  const prepared = preparation?.commands.filter(({ role }) => role !== "test" && role !== "lint") ?? [];
  chosen.start.push(...prepared.filter(({ role }) => role === "start"));
  chosen.setup.push(...prepared.filter(({ role }) => role !== "start"));
  const isPrepared = chosen.setup.length > 0;

  const checks = new Map<Plan, Command[]>();
  for (const plan of new Set(jobs.values())) {
    const { setup, start, verify } = divide(plan);
    const serves = ({ text }: Command): boolean =>
      verify.some(({ programs = [] }) =>
        programs.some(
          (name) =>
            !INSTALLED.test(name) && name.length > 3 && !/^(?:node|python3?)$/.test(name) && text.includes(name),
        ),
      );
    chosen.setup.push(...setup.filter((command) => !isPrepared || command.ahead || serves(command)));
    chosen.start.push(...start);
    const runnable = verify.filter(({ programs = [] }) => programs.every(isAvailable));
    for (const { text, source } of verify.filter((command) => !runnable.includes(command))) {
      skip(repository, text, source, "It needs a package manager that the configured `setup` does not install.");
    }
    checks.set(plan, runnable);
    chosen.verify.push(...runnable);
  }

  const anyTests = jobs.size > 0 || projects.some(({ test }) => test.length > 0);
  const fetches: Command[] = [];
  for (const project of projects) {
    const job = jobs.get(project);
    const own = (role: Role, lines: readonly string[] = [], like?: Command): Command[] =>
      lines.map((text) => ({
        text,
        role,
        folder: project.folder,
        source: project.source,
        language: project.language,
        variables: like?.variables,
        programs: [posix.basename(text.split(" ", 1).join(""))],
      }));
    const belongs = (command: Command): boolean => ownersOf(command, projects).includes(project);
    const isUsed = [...chosen.setup, ...chosen.verify].some((command) => command.language && belongs(command));
    // Where CI tests other projects and not this one, one that lies deep in the tree is taken for a sideline.
    const isTested =
      job !== undefined || (project.test.length > 0 && (jobs.size === 0 || !project.folder.includes("/")));
    if (!isTested && !isUsed && anyTests) {
      skip(
        repository,
        `The project in ${project.folder || "the root"}`,
        project.source,
        "No tests of it were found that CI runs.",
      );
      continue;
    }
    chosen.projects.push(project);

    const isCovered = job && checks.get(job)?.some((command) => command.role === "test" && belongs(command));
    const installs = chosen.setup.filter(
      (command) => installsDependencies(command) && (belongs(command) || !command.language),
    );
    if (LANGUAGES[project.language].fetchesLate) {
      const tool = chosen.verify.map(({ text }) => /^(?:\.\/)?(?:mvn|gradle)w?(?= |$)/.exec(text)?.[0]).find(Boolean);
      fetches.push(...own("install", project.language === "java" && tool ? [javaInstall(tool)] : project.install));
    } else if (installs.length === 0 || (isTested && !isCovered && project.language === "python")) {
      fetches.push(...own("install", project.install));
    }
    if (!isTested || isCovered) continue;
    const lost = job && testsOf(job, project, projects)[0];
    if (project.plainTest && !Object.keys(project.managers ?? {}).every(isAvailable)) {
      chosen.verify.push(...own("test", project.plainTest, lost));
    } else {
      const isBuilt = chosen.verify.some((command) => command.role === "build" && belongs(command));
      chosen.verify.push(...own("build", isBuilt ? [] : project.build, lost), ...own("test", project.test, lost));
    }
  }
  // What a check would fetch late may depend on the project's own dependencies.
  const late = chosen.setup.findIndex(({ ahead, role }) => ahead === "tool" || role === "build" || role === "other");
  chosen.setup.splice(late < 0 ? chosen.setup.length : late, 0, ...fetches);
  if (!chosen.verify.some(({ role }) => role === "test")) chosen.verify.length = 0;
  return chosen;
}

function installsDependencies({ role, ahead, text }: Command): boolean {
  const onlyTools =
    / (?:-g|--global)\b|^(?:curl|wget|git|gem|npx|"\$HOME)|pip install(?: -\S+| pip| setuptools| wheel)+$/;
  return role === "install" && ahead !== "tool" && !onlyTools.test(text);
}

/** A job's commands up to its last check. An install after the tests begins another round, such as with older dependencies. */
function divide(plan: Plan): Omit<Commands, "projects"> {
  const all = plan.commands;
  const isRepeat = (command: Command, index: number): boolean =>
    installsDependencies(command) &&
    !command.ahead &&
    all
      .slice(0, index)
      .some(
        ({ role, language, folder }) => role === "test" && language === command.language && folder === command.folder,
      );
  const end = all.findIndex(isRepeat);
  const commands = all.slice(0, end < 0 ? undefined : end);
  const lastTest = commands.findLastIndex(({ role }) => role === "test");
  const lastInstall = commands.findLastIndex(
    (command, index) => index < lastTest && installsDependencies(command) && !command.ahead,
  );

  const divided: Omit<Commands, "projects"> = { setup: [], start: [], verify: [] };
  const hasTests = commands.some(({ role, lost }) => role === "test" && !lost);
  for (const [index, command] of all.entries()) {
    const { role, lost, text, source, language, ahead } = command;
    const isLateCheck = role === "lint" || ahead || (role === "build" && (language === "node" || language === "go"));
    if (lost) continue;
    if (index >= commands.length || (index > lastTest && !(isLateCheck && hasTests))) {
      skip(plan, text, source, "It comes after the tests.");
    } else if (role === "start") divided.start.push(command);
    else if (role === "install" || (role === "other" && index < lastInstall)) divided.setup.push(command);
    else if (role === "prepare" && (/ config /.test(text) || divided.verify.every((check) => check.role === "lint")))
      divided.setup.push(command);
    else divided.verify.push(command);
  }
  return divided;
}
