import { RECIPE_KEYS } from "../../../config/schema/environment.ts";
import type { Environment } from "../../../environment/environment.ts";
import type { Rule } from "../../../permission/rule.ts";
import { element } from "../../../session/element.ts";
import type { Withheld } from "../../../session/events.ts";
import type { Duty } from "../../duty.ts";
import type { Job } from "../../job.ts";
import { changeOf } from "../../publish/staged-change.ts";
import { deliverTask, performTask, type TaskKind, taskDuty } from "../../task.ts";
import { closedRegistries, readRecipe, recipePath } from "./recipe.ts";
import instructions from "./setup.md?raw";
import { tryEnvironmentTool } from "./try-environment.ts";

/** `/agent setup`: a task whose change is the environment in `.github/agent.yml`, and is verified in that environment. */
export const setupDuty: Duty = {
  ...taskDuty,
  async perform(given, inbox, asker) {
    const { job, kind } = await asSetup(given);
    return performTask(job, inbox, asker, kind);
  },
  async deliver(given) {
    const { job, kind } = await asSetup(given);
    return deliverTask(job, kind);
  },
};

async function asSetup(given: Job): Promise<{ job: Job; kind?: TaskKind }> {
  const { config, environment } = given;
  // A repository's own command of that name keeps its meaning.
  if (config.commands.has("setup")) return { job: given };
  const path = await recipePath(given);
  // It comes first, so that it lifts the built-in guard and no written rule.
  const allowed: Rule = { permission: "edit", pattern: path, action: "allow", source: "/agent setup" };
  const job = { ...given, config: { ...config, permission: [allowed, ...config.permission] } };
  const current = Object.fromEntries(
    RECIPE_KEYS.filter((key) => key !== "resources").map((key) => [key, environment[key]]),
  );
  const known = JSON.stringify({ ...current, sources: environment.sources, skipped: environment.skipped }, null, 1);
  return {
    job,
    kind: {
      instructions: `${instructions.trim().replaceAll(".github/agent.yml", path)}\n\nThis is the environment today:\n\n${element("environment", {}, known)}`,
      tools: [tryEnvironmentTool(job, path)],
      objections: async () => (await proposal(job, path)).objections,
      environment: async () => (await proposal(job, path)).environment,
    },
  };
}

/** The environment that the run's change proposes, or why it may not be published. */
async function proposal(job: Job, path: string): Promise<{ environment?: Environment; objections: Withheld[] }> {
  const change = await changeOf(job);
  const edits = change ? await change.stage.edits(change.from, change.to) : [];
  const others = edits.filter((edit) => edit.path !== path);
  const objections = others.map((edit) => ({ path: edit.path, reason: `/agent setup changes only ${path}.` }));
  const refuse = (reason: string): { objections: Withheld[] } => ({ objections: [...objections, { path, reason }] });

  const version = edits.find((edit) => edit.path === path)?.after;
  const [bytes] = change && version?.kind === "file" ? await change.stage.read([version]) : [];
  if (!bytes) return refuse("It has to be written, as a plain file.");
  const environment = await readRecipe(job, path, bytes);
  if ("problem" in environment) return refuse(environment.problem);
  const closed = closedRegistries(job, environment);
  if (closed.length > 0)
    return refuse(`Images from ${closed.join(", ")} need an approval, which try_environment asks for.`);
  return { environment, objections };
}
