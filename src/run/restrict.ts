// Notes in the journal that a run is getting something which the repository's readers cannot see.
import type { ReadOnlyAccess, ReadOnlyRoute } from "../sandbox/egress/read-only.ts";
import type { Restriction } from "../session/privacy.ts";
import type { Run } from "../session/run.ts";
import type { Job } from "./job.ts";

/** A shorter value stands inside other words, and in any prose, by chance. */
const MIN_CHARS = 6;

type Touching = Pick<Job, "session" | "run">;

/** A package manager fetches many files at once, and all of them wait for the one entry. */
const recorded = new WeakMap<Run, Map<Restriction, Promise<void>>>();

/** Wait for it before handing the thing over, so that no reader is shown anything that came of it. */
export function restrict({ session, run }: Touching, touched: Restriction): Promise<void> {
  const known = recorded.get(run) ?? new Map(touchedBy(run).map((each) => [each, Promise.resolve()]));
  const recording = known.get(touched) ?? session.record({ type: "session.restricted", touched });
  recorded.set(run, known.set(touched, recording));
  return recording;
}

export function touchedBy(run: Run): Restriction[] {
  return run.all("session.restricted").map(({ touched }) => touched);
}

/** The same routes, which restrict the session as soon as one of them uses a credential. */
export function restrictingRoutes(touching: Touching, access: ReadOnlyAccess): ReadOnlyAccess {
  const watched = (route: ReadOnlyRoute): ReadOnlyRoute => ({
    ...route,
    async resolve(method, url) {
      const source = await route.resolve(method, url);
      if (source && "authorization" in source && source.authorization) {
        await restrict(touching, route.client === "git" ? "repository" : "package");
      }
      return source;
    },
  });
  return { ...access, routes: access.routes.map(watched) };
}

/** Whether the sandbox or the model gets a value from the operator's `variables`, or from one that `env` lists. */
export function usesOperatorVariables({
  operator,
  config,
  environment,
}: Pick<Job, "operator" | "config" | "environment">): boolean {
  const given = Object.entries(operator.settings.variables ?? {});
  if (given.some(([name, value]) => environment.variables[name] === String(value))) return true;
  const { image, packages, variables, services, setup, start, verify } = environment;
  const programs = config.mcp?.servers.filter((server) => "command" in server);
  const prompts = [...config.agents.values(), ...config.commands.values()];
  const parts = [image, packages, variables, services, setup, start, verify, programs, config.lsp, config.formatter];
  const texts = textsIn([parts, prompts.map((each) => ("template" in each ? each.template : each.prompt))]);
  const values = Object.values(operator.variables).flatMap((value) => value || []);
  const words = new Set(textsIn(parts).flatMap((text) => text.split(/[\s"'=]/)));
  return values.some((value) =>
    value.length < MIN_CHARS ? words.has(value) : texts.some((text) => text.includes(value)),
  );
}

function textsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || value === null) return [];
  return (value instanceof Map ? [...value.values()] : Object.values(value)).flatMap(textsIn);
}
