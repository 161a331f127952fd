// Turns what a repository's files say into the parts of an environment.
import { environmentSettings, type Recipe, type Toolchain } from "../../config/schema/environment.ts";
import type { Inference } from "../environment.ts";
import { type Commands, chooseCommands, programsIn } from "./commands.ts";
import { withLocalHosts } from "./hosts.ts";
import { type Command, commandLine, type Sourced, type Variables, WORKSPACE } from "./plan.ts";
import { LANGUAGES, languageOf } from "./projects.ts";
import type { Repository } from "./repository.ts";
import type { Sources } from "./sources.ts";
import { DEFAULT_VERSIONS, languageNamed, officialImage } from "./versions.ts";

type Parts = Inference["parts"];

export function partsOf(repository: Repository, sources: Sources, given: Partial<Recipe>): Parts {
  const { plans } = sources;
  const chosen = chooseCommands(repository, sources, given);
  const programs = (["setup", "start", "verify"] as const).flatMap((key) =>
    given[key] ? programsIn(given[key]) : chosen[key].flatMap((command) => command.programs ?? []),
  );
  const tested = chosen.projects.filter((project) => sources.jobs.has(project) || project.test.length > 0);
  const languages = [
    ...new Set([
      ...[...tested, ...chosen.projects].map(({ language }) => language),
      ...programs.flatMap((program) => languageOf(program) ?? []),
      ...plans.flatMap((plan) => [...plan.languages]),
    ]),
  ];

  const described = plans.flatMap((plan) => [...plan.services]);
  const services = described
    .filter(([name], index) => described.findIndex(([other]) => other === name) === index)
    .filter(([name, { value, source }]) => isValid(repository, "services", { [name]: value }, source));
  const hosts = services.map(([name]) => name);

  const tools = given.setup ? [] : bootstrap(sources, chosen, languages, programs);
  const shared = [...tools, ...sharedVariables(sources, chosen)].filter(({ variables }) => Object.keys(variables)[0]);
  const variables = withLocalHosts(Object.assign({}, ...shared.map((each) => each.variables).reverse()), hosts);
  const lines = (commands: readonly Command[]): Sourced<string>[] =>
    commands.map((command) => ({
      value: commandLine({ ...command, variables: withLocalHosts(command.variables ?? {}, hosts) }, variables),
      source: command.source,
    }));
  const first = tools.flatMap(({ commands, source }) => commands.map((value) => ({ value, source })));

  const parts: Parts = {
    ...imageParts(repository, sources, languages, programs, given),
    packages: listed(plans.flatMap(({ packages }) => packages)),
    variables: gathered(variables, shared),
    services: gathered(
      Object.fromEntries(services.map(([name, { value }]) => [name, value])),
      services.map(([, service]) => service),
    ),
    setup: listed([...first, ...lines(chosen.setup)]),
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

function listed(items: readonly Sourced<string>[]): Sourced<string[]> {
  return gathered([...new Set(items.map(({ value }) => value))], items);
}

/** The variables of each job's first test hold for every command, so that the tests run alike when typed by hand. */
function sharedVariables({ plans }: Sources, { projects }: Commands): { variables: Variables; source: string }[] {
  // Under NODE_ENV=production, npm would install none of the tools for the tests.
  const isShared = ([name, value]: [string, string]): boolean =>
    !value.includes(WORKSPACE) && `${name}=${value}` !== "NODE_ENV=production";
  const ofPlans = plans.map(({ commands, variables, source }) => {
    const tests = commands.filter(({ role }) => role === "test");
    const all = { ...variables, ...(tests.find(({ lost }) => !lost) ?? tests[0])?.variables };
    return { variables: Object.fromEntries(Object.entries(all).filter(isShared)), source };
  });
  return [...ofPlans, ...projects.map(({ variables = {}, source }) => ({ variables, source }))];
}

/** For each language, what installs the package managers that the commands use. */
function bootstrap(
  { plans, projects }: Sources,
  { projects: inUse, setup, verify }: Commands,
  languages: readonly Toolchain[],
  programs: readonly string[],
): { commands: string[]; variables: Variables; source: string }[] {
  const names = programs.map((program) => program.replace(/(?<=^uv|^bun)x$/, ""));
  const wishes = [...projects, ...plans].map(({ managers = {} }) => new Map(Object.entries(managers)));
  const managers = new Map(
    [...names, ...plans.flatMap((plan) => Object.keys(plan.managers))].map((name) => {
      const versions = wishes.map((wish) => wish.get(name) ?? "");
      // A manifest's exact version holds against a workflow's, and a workflow's against a guess from the lockfile.
      return [name, versions.find((version) => /^\d+\.\d+\.\d/.test(version)) ?? versions.findLast(Boolean) ?? ""];
    }),
  );
  return languages.flatMap((language) => {
    const source = [...inUse, ...setup, ...verify].find((each) => each.language === language)?.source;
    const found = LANGUAGES[language].bootstrap?.(
      managers,
      setup.map(({ text }) => text),
    );
    return source && found ? [{ variables: {}, ...found, source }] : [];
  });
}

function imageParts(
  repository: Repository,
  { plans, projects, versions }: Sources,
  languages: readonly Toolchain[],
  programs: readonly string[],
  given: Partial<Recipe>,
): Parts {
  const versionFor = (language: Toolchain): Sourced<string> => {
    const source = (projects.find((project) => project.language === language) ?? plans[0])?.source;
    return versions[language] ?? { value: DEFAULT_VERSIONS[language], source: source ?? "the configured commands" };
  };
  const [main] = languages;
  const gradle = programs.some((name) => /^gradlew?$/.test(name));
  const official = main && { ...versionFor(main), value: officialImage(main, versionFor(main).value, gradle) };
  const named = plans.flatMap((plan) => plan.image ?? []);
  const image = named.find(({ value, source }) => isValid(repository, "image", value, source)) ?? official;

  // An image that is named after no language was made for the project, and has what its own commands need.
  const actual = given.image ?? image?.value;
  const present = typeof actual === "string" ? languageNamed(actual) : undefined;
  const isAsked = (language: Toolchain): boolean => !given.image && plans.some((plan) => plan.languages.has(language));
  const isSettled = given.image && given.setup && given.verify;
  const further = languages.filter((language) => !isSettled && language !== present && (present || isAsked(language)));
  const toolchains = Object.fromEntries(further.map((language) => [language, versionFor(language).value]));
  return { ...(image && { image }), toolchains: gathered(toolchains, further.map(versionFor)) };
}
