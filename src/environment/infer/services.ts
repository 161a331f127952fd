// Services, as a workflow, a Compose file or `docker run` describes them.
import type { Service } from "../../config/schema/environment.ts";
import { missingValue, type Plan, quote, skip, UNKNOWN, type Variables } from "./plan.ts";
import { type Data, inside, list, type Repository, record, text, texts } from "./repository.ts";
import { type Call, optionValue } from "./shell/calls.ts";
import { wordsOf } from "./shell/statements.ts";
import { qualified } from "./versions.ts";

const COMPOSE_FILES = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];

interface Described {
  readonly image: string;
  readonly variables: Variables;
  readonly ready?: string;
  readonly command: readonly string[];
  readonly ports: readonly string[];
}

function addService(
  plan: Plan,
  name: string,
  source: string,
  { image, variables, ready, command, ports }: Described,
): void {
  const missing = missingValue(JSON.stringify([image, variables, ready, command]));
  if (missing) {
    skip(plan, `The service ${name}`, source, missing);
    plan.doubts++;
    return;
  }
  // A service's own ports are on localhost already.
  const moved = ports.flatMap((port) => {
    const [, outer, inner] = /(\d+):(\d+)(?:\/tcp)?$/.exec(port) ?? [];
    return outer && outer !== inner ? [`${outer}:${inner}`] : [];
  });
  const value: Service = {
    image: qualified(image),
    variables,
    ...(ready && { ready }),
    ...(command.length > 0 && { command }),
    ...(moved.length > 0 && { ports: moved }),
  };
  plan.services.set(name, { value, source });
}

/** Reads a map, or a list of `NAME=value`. */
export function variablesOf(value: unknown): Record<string, string> {
  const pairs = Array.isArray(value)
    ? texts(value).flatMap((pair) => (pair.includes("=") ? [pair.split(/=(.*)/s, 2)] : []))
    : Object.entries(record(value)).map(([name, item]) => [name, text(item)]);
  return Object.fromEntries(pairs.filter(([name = ""]) => /^[a-z_]\w*$/i.test(name)));
}

function optionValues(words: readonly string[], option: RegExp): string[] {
  return words.flatMap((word, index) =>
    option.test(word.split("=", 1).join("")) ? (optionValue(words.slice(index, index + 2), option) ?? []) : [],
  );
}

export function addWorkflowService(plan: Plan, name: string, source: string, written: unknown): void {
  const service = typeof written === "string" ? { image: written } : record(written);
  // An empty image is how a matrix switches a service off.
  if (!text(service.image)) return;
  const options = wordsOf(text(service.options));
  if (service.volumes)
    skip(plan, `The volumes of the service ${name}`, source, "A service gets no files from outside.");
  addService(plan, name, source, {
    image: text(service.image),
    variables: { ...variablesOf(service.env), ...variablesOf(optionValues(options, /^(?:-e|--env)$/)) },
    ready: optionValue(options, /^--health-cmd$/),
    command: wordsOf(text(service.command)),
    ports: texts(service.ports),
  });
}

/** The services of these Compose files, later ones over earlier ones. Variables take their defaults. */
export async function readCompose(
  repository: Repository,
  paths: readonly string[],
  variables: Variables,
): Promise<Map<string, Data>> {
  const fill = (_: string, value: unknown): unknown =>
    typeof value !== "string"
      ? value
      : value.replace(/\$(?:\$|(\w+)|\{(\w+)(?::?-([^}]*)|:?\?[^}]*)?\})/g, (whole, bare, braced, fallback) =>
          whole === "$$" ? "$" : (variables[bare ?? braced] ?? fallback ?? (whole.includes("?") ? UNKNOWN : "")),
        );
  const services = new Map<string, Data>();
  for (const path of paths) {
    for (const [name, service] of Object.entries(record(await repository.yaml(path), "services"))) {
      services.set(name, { ...services.get(name), ...JSON.parse(JSON.stringify(record(service)), fill) });
    }
  }
  return services;
}

export function addComposeService(plan: Plan, name: string, source: string, service: Data): void {
  if (service.build || service.entrypoint || !text(service.image)) {
    skip(plan, `The service ${name}`, source, "It is not a published image with its own entry point.");
    plan.doubts++;
    return;
  }
  const { test } = record(service.healthcheck);
  const [kind, ...check] = Array.isArray(test) ? texts(test) : ["CMD-SHELL", text(test)];
  const port = (entry: unknown): string =>
    text(entry) || `${text(record(entry).published)}:${text(record(entry).target)}`;
  if (texts(service.volumes).some((volume) => /^[./~]/.test(volume))) {
    skip(plan, `The volumes of the service ${name}`, source, "A service gets no files from outside.");
  }
  addService(plan, name, source, {
    image: text(service.image),
    variables: variablesOf(service.environment),
    ready: (kind === "CMD" ? check.map(quote) : check).join(" "),
    command: Array.isArray(service.command) ? texts(service.command) : wordsOf(text(service.command)),
    ports: list(service.ports).map(port),
  });
}

/** Takes the services that `docker compose up` or `docker run --detach` starts. False for any other command. */
export async function servicesOfCommand(
  repository: Repository,
  plan: Plan,
  { words, line, folder }: Call,
  { source, variables }: { source: string; variables: Variables },
): Promise<boolean> {
  const operands = (from: number, isFlag: RegExp): string[] =>
    words.slice(from).filter((word, index) => {
      const before = words[from + index - 1] ?? "";
      return !word.startsWith("-") && (!before.startsWith("-") || before.includes("=") || isFlag.test(before));
    });

  if (/^docker[ -]compose /.test(line) && words.includes("up")) {
    const named = optionValues(words, /^(?:-f|--file)$/).map((path) => inside(folder, path));
    const paths = (named.length > 0 ? named : [repository.first(folder, ...COMPOSE_FILES)]).filter(
      (path) => path !== undefined,
    );
    const services = await readCompose(repository, paths, variables);
    const chosen = operands(
      words.indexOf("up") + 1,
      /^(?!-t$|--(?:wait-)?timeout$|--pull$|--scale$|--exit-code-from$)/,
    );
    const wanted = new Set(
      chosen.length > 0 ? chosen : [...services.keys()].filter((name) => !services.get(name)?.profiles),
    );
    for (const name of wanted) {
      const { depends_on: needs } = services.get(name) ?? {};
      for (const need of Array.isArray(needs) ? texts(needs) : Object.keys(record(needs))) wanted.add(need);
      addComposeService(plan, name, paths[0] ?? source, services.get(name) ?? {});
    }
    return services.size > 0;
  }

  if (!/^docker run (?:\S+ )*?(?:-[it]*d[it]*|--detach) /.test(line) || line.includes("$")) return false;
  const [image] = operands(2, /^(?:-[dit]+|--(?:detach|rm|init|privileged))$/);
  if (!image) return false;
  const end = words.findIndex((word, index) => word === image && words[index - 1] !== "--name");
  const options = words.slice(2, end);
  addService(plan, optionValue(options, /^--name$/) ?? image.replace(/^.*\/|[:@].*/g, ""), source, {
    image,
    variables: variablesOf(optionValues(options, /^(?:-e|--env)$/)),
    ready: optionValue(options, /^--health-cmd$/),
    command: words.slice(end + 1),
    ports: optionValues(options, /^(?:-p|--publish)$/),
  });
  return true;
}
