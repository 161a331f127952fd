import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { emptyPlan, missingValue, type Plan, quote, skip, UNKNOWN, WORKSPACE } from "./plan.ts";
import { type Data, folderOf, inside, type Repository, record, text, texts } from "./repository.ts";
import { addComposeService, readCompose, variablesOf } from "./services.ts";
import { readScript } from "./shell/script.ts";
import { languageNamed, qualified, versionOf } from "./versions.ts";

const OF_THE_HOST = ["initializeCommand", "mounts", "workspaceMount", "runArgs", "privileged", "capAdd", "securityOpt"];
const HOST_WHY = "It asks something of the host.";
const SETUP_COMMANDS = ["onCreateCommand", "updateContentCommand", "postCreateCommand"];

export async function readDevcontainer(repository: Repository, source: string): Promise<Plan> {
  const plan = emptyPlan(source);
  const settings = record(await repository.parsed(source, parseSettings));
  for (const key of OF_THE_HOST) if (settings[key] !== undefined) skip(plan, key, source, HOST_WHY);

  const folder = folderOf(source);
  const composeFiles = texts(settings.dockerComposeFile).flatMap((path) => inside(folder, path) ?? []);
  const services = await readCompose(repository, composeFiles, {});
  const main = services.get(text(settings.service));
  for (const [name, service] of services)
    if (service !== main) addComposeService(plan, name, composeFiles[0] ?? source, service);
  if (main) {
    const build = typeof main.build === "string" ? { context: main.build } : record(main.build);
    const dockerfile = main.build && `${text(build.context) || "."}/${text(build.dockerfile) || "Dockerfile"}`;
    await readImage(repository, plan, folderOf(composeFiles[0] ?? ""), main.image, { ...build, dockerfile });
  } else {
    await readImage(repository, plan, folder, settings.image, {
      dockerfile: settings.dockerFile,
      context: settings.context,
      ...record(settings.build),
    });
  }

  for (const [feature, options] of Object.entries(record(settings.features))) {
    const language = languageNamed(feature);
    const value = language && (await versionOf(language, text(record(options).version ?? options)));
    if (language && value) plan.versions[language] = { value, source };
    if (language) plan.languages.add(language);
    else skip(plan, `The feature ${feature}`, source, "Only the features that add a language are read.");
  }

  const variables = Object.entries({
    ...variablesOf(main?.environment),
    ...variablesOf(settings.containerEnv),
    ...variablesOf(settings.remoteEnv),
  });
  for (const [name, value] of variables) if (missingValue(value)) skip(plan, `The variable ${name}`, source, HOST_WHY);
  plan.variables = Object.fromEntries(variables.filter(([, value]) => !missingValue(value)));

  for (const key of [...SETUP_COMMANDS, "postStartCommand"]) {
    const known = plan.commands.length;
    for (const script of scriptsOf(settings[key])) {
      const refusal = missingValue(script) && HOST_WHY;
      await readScript(repository, plan, {
        text: script,
        folder: "",
        variables: Object.fromEntries(variables),
        source,
        refusal,
      });
    }
    if (SETUP_COMMANDS.includes(key)) continue;
    const added = plan.commands.splice(known);
    plan.commands.push(
      ...added.map((command) => (command.role === "install" ? command : { ...command, role: "start" as const })),
    );
  }
  return plan;
}

/** Of the file's variables, only the workspace's folder and the container's own variables have a value here. */
function parseSettings(content: string): unknown {
  const errors: ParseError[] = [];
  const settings = parse(content, errors, { allowTrailingComma: true });
  if (errors[0])
    throw new Error(
      `${printParseErrorCode(errors[0].error)} on line ${content.slice(0, errors[0].offset).split("\n").length}`,
    );
  const fill = (_: string, value: unknown): unknown =>
    typeof value !== "string"
      ? value
      : value
          .replace(/\$\{(?:containerW|w)orkspaceFolder\}/g, () => WORKSPACE)
          .replace(/\$\{containerEnv:(\w+)[^}]{0,200}\}/g, "$$$1")
          .replace(/\$\{(?:local|env:|devcontainerId|containerWorkspace)[^}]{0,200}\}/g, () => UNKNOWN);
  return JSON.parse(JSON.stringify(settings), fill);
}

async function readImage(
  repository: Repository,
  plan: Plan,
  folder: string,
  written: unknown,
  build: Data,
): Promise<void> {
  const { source } = plan;
  const image = text(written);
  if (build.dockerfile) {
    const [dockerfile, context] = [text(build.dockerfile), text(build.context) || "."].map((path) =>
      inside(folder, path),
    );
    if (!dockerfile || context === undefined || (await repository.text(dockerfile)) === undefined) {
      return skip(plan, `The build of ${text(build.dockerfile)}`, source, "It is not in the repository.");
    }
    if (build.args) skip(plan, "The build's arguments", source, "A Dockerfile is built with its own defaults.");
    plan.image = { value: { dockerfile, ...(context && { context }) }, source };
  } else if (missingValue(image)) {
    skip(plan, "image", source, HOST_WHY);
  } else if (/devcontainers\/(?:base|universal)\b/.test(image)) {
    skip(plan, `The image ${image}`, source, "It is a general one. The project's language gives the image.");
  } else if (image) {
    plan.image = { value: qualified(image), source };
  }
}

/** A command is a line for the shell, a list of words, or a map of several of either. */
function scriptsOf(command: unknown): string[] {
  if (Array.isArray(command)) return [texts(command).map(quote).join(" ")];
  return typeof command === "string" ? [command] : Object.values(record(command)).flatMap(scriptsOf);
}
