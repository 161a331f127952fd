// The operator's limits on who gets work, with what, and how much of it.
import type { Layer } from "../../config/layer.ts";
import { withDefaults } from "../../config/resolve.ts";
import { imageRefusal } from "../../environment/image-names.ts";
import { inUtc } from "../../github/api/rate-limit.ts";
import type { RepositoryRef } from "../../github/types.ts";
import { providerId } from "../../model/providers/table.ts";
import { compileWildcard } from "../../permission/wildcard.ts";
import type { Outcome } from "../../session/events.ts";
import type { Assignment, Workshop } from "../job.ts";
import { modelSettings } from "./model-settings.ts";

export function ownerRefusal({ settings }: Layer, { owner }: RepositoryRef): string | undefined {
  const owners = settings.limits?.owners;
  if (!owners || owners.some((entry) => entry.replace(/^@/, "") === owner.toLowerCase())) return undefined;
  return `This server does not work for ${owner}. That changes when its operator adds the name to limits.owners.`;
}

export function modelRefusal(allowed: readonly string[] | undefined, id: string): string | undefined {
  const usual = (name: string): string => name.toLowerCase().replace(/^[^/]+/, providerId);
  if (!allowed || allowed.some((pattern) => compileWildcard(usual(pattern))(usual(id)))) return undefined;
  return `The model ${id} is not allowed until the operator adds it to limits.models. Use one of: ${allowed.join(", ")}.`;
}

export function unpricedRefusal(id: string): string {
  return `The cost of ${id} is unknown, so it cannot be held to limits.daily_usd. It can be used once the operator gives it a price under models, and its server reports usage.`;
}

/** Why a repository with no configuration of its own would be refused. It opens the models, which may throw. */
export async function defaultsRefusal(operator: Layer, open: Workshop["openModel"]): Promise<string | undefined> {
  const { model = "", fallbackImage: image, limits } = withDefaults(operator);
  for (const id of [model, ...(operator.settings.fallback_models ?? [])]) {
    const opened = await open(id, modelSettings(operator, id));
    const refusal =
      hasDailyLimit(operator) && !opened.hasPrice?.() ? unpricedRefusal(id) : modelRefusal(limits.models, id);
    if (refusal) return refusal;
  }
  return imageRefusal(limits.images, image);
}

function hasDailyLimit({ settings: { limits } }: Layer): boolean {
  return Boolean(limits?.daily_usd?.repository || limits?.daily_usd?.installation);
}

type Spending = Pick<Assignment, "run"> & Partial<Pick<Assignment, "operator" | "spentToday">>;

export function limitsDailySpend({ operator, spentToday }: Spending): boolean {
  return Boolean(spentToday && operator && hasDailyLimit(operator));
}

/** How the run ends, if the day's limits leave it no further model call. */
export async function dailyStop(spending: Spending): Promise<Outcome | undefined> {
  const { operator, spentToday, run } = spending;
  if (!spentToday || !limitsDailySpend(spending)) return undefined;
  if (run.totals.unpriced) {
    const step = [...run.all("step"), ...run.all("summariser.replied")].find(({ cost }) => cost === undefined);
    return { kind: "failed", reason: unpricedRefusal(step?.model ?? "the model") };
  }
  const spent = await spentToday();
  for (const scope of ["installation", "repository"] as const) {
    const most = operator?.settings.limits?.daily_usd?.[scope];
    if (!most || spent[scope] < most) continue;
    const midnight = new Date(new Date().setUTCHours(24, 0, 0, 0));
    const limit = `$${most} a day for this ${scope} (limits.daily_usd.${scope}), which lifts at ${inUtc(midnight)}`;
    return { kind: "out-of-budget", limit };
  }
  return undefined;
}
