import { isDeepStrictEqual } from "node:util";
import { judge } from "../../../agent/ask.ts";
import { hostNeed } from "../../../agent/doorman.ts";
import type { Files } from "../../../config/config.ts";
import { indexedFiles } from "../../../config/files/indexed.ts";
import { parseYaml } from "../../../config/formats/yaml.ts";
import { loadConfig, REPOSITORY_FILES } from "../../../config/load.ts";
import { ConfigError } from "../../../config/problems.ts";
import { RECIPE_KEYS } from "../../../config/schema/environment.ts";
import type { Environment } from "../../../environment/environment.ts";
import { resolveEnvironment } from "../../../environment/resolve.ts";
import type { Action } from "../../../permission/rule.ts";
import { primaryPolicy } from "../../assemble.ts";
import type { Job } from "../../job.ts";
import { ownerLayer } from "../../settings/owner-layer.ts";

/** The file that `/agent setup` writes. It has the name that the repository uses already. */
export async function recipePath({ mirror, start }: Job): Promise<string> {
  const [usual, other] = REPOSITORY_FILES;
  return (await mirror.files(start.policy).read(other)) ? other : usual;
}

/** The environment that the default branch would have with this file, or why the file cannot be proposed. */
export async function readRecipe(
  job: Job,
  path: string,
  bytes: Uint8Array,
): Promise<Environment | { problem: string }> {
  const trusted = indexedFiles(job.mirror.files(job.start.policy));
  const files: Files = { list: trusted.list, read: async (name) => (name === path ? bytes : trusted.read(name)) };
  try {
    const { layer: owner } = await ownerLayer(job, job.start);
    const { config } = await loadConfig({ operator: job.operator, overrides: job.overrides, owner, files });
    if (!isDeepStrictEqual(otherKeys(path, bytes), otherKeys(path, await trusted.read(path)))) {
      return { problem: `It may change only these keys: ${RECIPE_KEYS.join(", ")}. Put the others back as they were.` };
    }
    const environment = await resolveEnvironment(config, trusted);
    if (environment.verify.length === 0) return { problem: "It has no check. Name the project's tests under verify." };
    return { ...environment, proposed: true };
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return { problem: job.redactor.text(error.message) };
  }
}

function otherKeys(path: string, bytes: Uint8Array | undefined): string[] {
  const keys = bytes ? [...parseYaml({ path, bytes }).children] : [];
  // As text, since the order of rules is part of their meaning.
  const others = keys.filter(([key]) => !(RECIPE_KEYS as readonly string[]).includes(key));
  return others.map(([key, { value }]) => JSON.stringify([key, value])).sort();
}

export function actionOn(job: Job, host: string): Action {
  return judge({ ...job, policy: primaryPolicy(job) }, hostNeed(host)).action;
}

/** The registries that a recipe would pull from, and that the rules do not allow. */
export function closedRegistries(job: Job, recipe: Environment): string[] {
  return imageHosts(recipe, job.environment).filter((host) => actionOn(job, host) !== "allow");
}

/**
 * The registries of the images that the model chose. A pull tells a registry the name that is asked for, and the
 * image then runs beside the repository's code, so only an official image needs no leave.
 */
function imageHosts(proposed: Environment, current: Environment): string[] {
  const imagesOf = ({ image, services }: Environment): string[] =>
    [image, ...Object.values(services).map((service) => service.image)].filter((name) => typeof name === "string");
  const known = imagesOf(current);
  const hosts = imagesOf(proposed)
    .filter((name) => !known.includes(name) && !/^(?:(?:docker\.io\/)?library\/)?[^/]+$/.test(name))
    .map(
      (name) => /^(localhost|[^/:]*\.[^/:]*|[^/:]+(?=:\d+\/))(?::\d+)?\//.exec(name)?.[1]?.toLowerCase() ?? "docker.io",
    );
  return [...new Set(hosts)];
}
