// Works out how a repository is built and tested from its own files. It runs nothing.
import type { Files } from "../config/config.ts";
import { environmentSettings, type Recipe, TOOLCHAINS, type Toolchain } from "../config/schema/environment.ts";
import type { Inference } from "./environment.ts";
import { type Commands, chooseCommands, type Sources } from "./infer/commands.ts";
import { withLocalHosts } from "./infer/hosts.ts";
import {
  type Command,
  commandLine,
  type Plan,
  type Sourced,
  skip,
  type Variables,
  type Versions,
  WORKSPACE,
} from "./infer/plan.ts";
import { findProjects, LANGUAGES, languageOf, pinnedVersions } from "./infer/projects.ts";
import { Repository } from "./infer/repository.ts";
import { DEFAULT_VERSIONS, languageNamed, officialImage } from "./infer/versions.ts";

type Parts = { -readonly [Key in keyof Recipe]?: Sourced<Recipe[Key]> };

/** `given` has the parts that the configuration sets. What is inferred is made to fit them. */
export async function infer(files: Files, given: Partial<Recipe> = {}): Promise<Inference> {
  try {
    const repository = await Repository.open(files);
    const found = await readSources(repository);
    const parts = assemble(repository, found, given);
    const skipped = [...found.plans.flatMap((plan) => plan.skipped), ...repository.skipped];
    return {
      parts,
      skipped: [...new Map(skipped.map((entry) => [JSON.stringify(entry), entry])).values()],
      notes: [...repository.notes],
    };
  } catch (error) {
    return {
      parts: {},
      skipped: [],
      notes: [`Nothing could be inferred from the repository's files: ${(error as Error).message}`],
    };
  }
}

interface Found extends Sources {
  /** The plans in use, from the one that counts most. */
  readonly plans: readonly Plan[];
  readonly image?: Plan["image"];
  readonly versions: Versions;
}

/** The parsers of workflows and shell scripts are loaded only for a repository that has some. */
async function readSources(repository: Repository): Promise<Found> {
  const projects = await findProjects(repository);
  const pinned = await pinnedVersions(repository, projects);
  const preferred = { ...DEFAULT_VERSIONS };
  // A manifest names the oldest version that works. A version file names the one that people use.
  for (const name of TOOLCHAINS) {
    const pin = pinned[name];
    if (pin && !projects.some(({ source }) => source === pin.source)) preferred[name] = pin.value;
  }

  const paths = repository.below("", /^\.github\/workflows\/[^/]+\.ya?ml$/);
  const stepsFile = paths.find((path) => /\/copilot-setup-steps\.\w+$/.test(path));
  const workflows = paths.length > 0 ? await import("./infer/workflow/workflows.ts") : undefined;
  const orNote = <T>(path: string, work: Promise<T> | undefined): Promise<T | undefined> | undefined =>
    work?.catch((error: Error) => void repository.unreadable(path, error.message));
  const steps = stepsFile
    ? await orNote(stepsFile, workflows?.readSetupSteps(repository, stepsFile, preferred))
    : undefined;
  const others = paths.filter((path) => path !== stepsFile);
  const jobs: Sources["jobs"] =
    (await orNote(".github/workflows", workflows?.findTestJobs(repository, others, projects, preferred))) ?? new Map();

  const settings =
    repository.first("", ".devcontainer/devcontainer.json", ".devcontainer.json") ??
    repository.below("", /^\.devcontainer\/[^/]+\/devcontainer\.json$/)[0];
  const ofCi = [
    ...new Set([
      ...(steps ? [steps] : []),
      ...projects.flatMap((project) => jobs.get(project) ?? []),
      ...jobs.values(),
    ]),
  ];
  const namesToolchain = ofCi.some(({ image, languages }) => image ?? languages.size > 0);
  let container: Plan | undefined;
  if (settings && namesToolchain)
    skip(repository, "The devcontainer", settings, "A workflow describes the environment.");
  else if (settings)
    container = await orNote(
      settings,
      (await import("./infer/devcontainer.ts")).readDevcontainer(repository, settings),
    );

  const plans = container ? [...ofCi, container] : ofCi;
  return {
    projects,
    jobs,
    preparation: steps ?? (jobs.size === 0 ? container : undefined),
    plans,
    image: plans
      .map(({ image }) => image)
      .find((image) => image && isValid(repository, "image", image.value, image.source)),
    versions: Object.assign({}, pinned, ...plans.map(({ versions }) => versions).reverse()),
  };
}

function assemble(repository: Repository, found: Found, given: Partial<Recipe>): Parts {
  const { plans } = found;
  const chosen = chooseCommands(repository, found, given.setup);
  const inUse = (["setup", "start", "verify"] as const).flatMap((key) => (given[key] ? [] : chosen[key]));
  const written = [given.setup, given.start, given.verify].flatMap((lines) => lines ?? []);
  const programs = [
    ...inUse.flatMap((command) => command.programs ?? []),
    ...written.flatMap((line) => line.match(/[\w.-]+/g) ?? []),
  ];

  const tested = chosen.projects.filter((project) => found.jobs.has(project) || project.test.length > 0);
  const languages = new Set<Toolchain>([
    ...[...tested, ...chosen.projects].map(({ language }) => language),
    ...programs.flatMap((program) => languageOf(program) ?? []),
    ...plans.flatMap((plan) => [...plan.languages]),
  ]);

  const services = new Map(plans.flatMap((plan) => [...plan.services]).reverse());
  const tools = given.setup ? { commands: [], variables: [] } : bootstrap(found, chosen, languages, programs);
  const shared = [...tools.variables, ...sharedVariables(found, chosen)];
  const local = (variables: Variables = {}): Variables => withLocalHosts(variables, services.keys());
  const variables = local(Object.assign({}, ...shared.map(({ value }) => value).reverse()));
  const lines = (commands: readonly Command[]): Sourced<string>[] =>
    commands.map((command) => ({
      value: commandLine({ ...command, variables: local(command.variables) }, variables),
      source: command.source,
    }));
  const listed = (items: readonly Sourced<string>[]): Sourced<string[]> =>
    gathered([...new Set(items.map(({ value }) => value))], items);

  const usable = [...services]
    .reverse()
    .filter(([name, { value, source }]) => isValid(repository, "services", { [name]: value }, source));
  const parts: Parts = {
    ...imageParts(
      found,
      [...languages],
      programs.some((name) => /^gradlew?$/.test(name)),
      given,
    ),
    packages: listed(plans.flatMap(({ packages }) => packages)),
    variables: gathered(
      variables,
      shared.filter(({ value }) => Object.keys(value).length > 0),
    ),
    services: gathered(
      Object.fromEntries(usable.map(([name, { value }]) => [name, value])),
      usable.map(([, service]) => service),
    ),
    setup: listed([...tools.commands, ...lines(chosen.setup)]),
    start: listed(lines(chosen.start)),
    verify: listed(lines(chosen.verify)),
  };
  const isKept = ([key, { value, source }]: [string, Sourced<unknown>]): boolean =>
    source !== "" && isValid(repository, key as keyof Recipe, value, source);
  return Object.fromEntries(Object.entries(parts).filter(isKept));
}

/** Whatever is inferred can be written in `agent.yml`, and is held to the same rules. */
function isValid(repository: Repository, key: keyof Recipe, value: unknown, source: string): boolean {
  // In that file, `{env:NAME}` and `{file:PATH}` would be replaced.
  const problem = !environmentSettings[key].safeParse(value).success || /\{(?:env|file):/.test(JSON.stringify(value));
  if (problem) repository.notes.add(`What ${source} says of \`${key}\` was left out, since it is not a valid setting.`);
  return !problem;
}

/** Names each file once, with the first of its lines. */
function gathered<T>(value: T, items: readonly { readonly source: string }[]): Sourced<T> {
  const byFile = new Map<string, string>();
  for (const { source } of items) {
    const file = source.replace(/:\d+$/, "");
    if (!byFile.has(file)) byFile.set(file, source);
  }
  return { value, source: [...byFile.values()].join(", ") };
}

/** The variables of each job's first test hold for every command, so that the tests run alike when typed by hand. */
function sharedVariables({ plans }: Found, { projects }: Commands): Sourced<Variables>[] {
  const ofPlans = plans.map(({ commands, variables, source }) => {
    const all = { ...variables, ...commands.find(({ role }) => role === "test")?.variables };
    // Under this setting, npm would install none of the tools for the tests.
    const isShared = ([name, value]: [string, string]): boolean =>
      !value.includes(WORKSPACE) && `${name}=${value}` !== "NODE_ENV=production";
    return { value: Object.fromEntries(Object.entries(all).filter(isShared)), source };
  });
  return [...ofPlans, ...projects.map(({ variables = {}, source }) => ({ value: variables, source }))];
}

/** Installs the package managers that the commands use. */
function bootstrap(
  { plans, projects: all }: Found,
  { projects, setup, verify }: Commands,
  languages: ReadonlySet<Toolchain>,
  programs: readonly string[],
): { commands: Sourced<string>[]; variables: Sourced<Variables>[] } {
  const names = programs.map((program) => (program === "pip" ? "pipx" : program.replace(/(?<=^uv|^bun)x$/, "")));
  const usesOwnPip = setup.some(({ text }) => text.includes(".local/bin/pip"));
  const asked = [...all.map((project) => project.managers ?? {}), ...plans.map((plan) => plan.managers)];
  const managers = new Map(
    [
      ...names.filter((name) => name !== "pipx" || usesOwnPip),
      ...plans.flatMap((plan) => Object.keys(plan.managers)),
    ].map((name) => {
      const versions = asked.map((wishes) => (Object.hasOwn(wishes, name) && wishes[name]) || "");
      // A manifest's exact version holds against a workflow's, and a workflow's against a guess from the lockfile.
      return [name, versions.find((version) => /^\d+\.\d+\.\d/.test(version)) ?? versions.findLast(Boolean) ?? ""];
    }),
  );
  const results = [...languages].flatMap((language) => {
    const source = (
      projects.find((project) => project.language === language) ??
      [...setup, ...verify].find((command) => command.language === language)
    )?.source;
    const result = LANGUAGES[language].bootstrap?.(managers);
    return source && result ? [{ ...result, source }] : [];
  });
  return {
    commands: results.flatMap(({ commands, source }) => commands.map((value) => ({ value, source }))),
    variables: results.map(({ variables = {}, source }) => ({ value: variables, source })),
  };
}

function imageParts(found: Found, languages: readonly Toolchain[], gradle: boolean, given: Partial<Recipe>): Parts {
  const versionFor = (language: Toolchain): Sourced<string> =>
    found.versions[language] ?? {
      value: DEFAULT_VERSIONS[language],
      source:
        (found.projects.find((project) => project.language === language) ?? found.plans[0])?.source ??
        "the configured commands",
    };
  const [main] = languages;
  const official = main && {
    value: officialImage(main, versionFor(main).value, gradle),
    source: versionFor(main).source,
  };
  const image = found.image ?? official;

  // An image that is named after no language was made for the project, and has what its own commands need.
  const actual = given.image ?? image?.value;
  const present = typeof actual === "string" ? languageNamed(actual) : undefined;
  const asked = (language: Toolchain): boolean =>
    !given.image && found.plans.some((plan) => plan.languages.has(language));
  const isSettled = given.image && given.setup && given.verify;
  const further = languages.filter((language) => !isSettled && language !== present && (present || asked(language)));
  const toolchains = Object.fromEntries(further.map((language) => [language, versionFor(language).value]));
  return { ...(image && { image }), toolchains: gathered(toolchains, further.map(versionFor)) };
}
