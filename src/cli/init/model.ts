import { listing } from "../../model/catalogue.ts";
import { familyOf } from "../../model/family.ts";
import { findProvider, PROVIDERS, USUAL_MODEL } from "../../model/providers/table.ts";
import { setting } from "../../model/settings.ts";
import { successorAdvice, suggestModel } from "../../model/suggestions.ts";
import { UsageError } from "../exit.ts";
import type { Access } from "./workflow.ts";

/** The model for a new workflow: the one that was asked for, or else a current one for a key that is set. */
export function chooseModel(
  wanted: string | undefined,
  env: NodeJS.ProcessEnv,
): { model: string; access: Access; remarks: string[] } {
  const found = wanted === undefined ? suggestModel(env) : undefined;
  const model = wanted?.trim() ?? found?.id ?? USUAL_MODEL;
  const [, prefix = "", name = ""] = /^([a-z.-]+)\/([\w./:@+~-]*\w)$/i.exec(model) ?? [];
  const provider = findProvider(prefix);
  if (!provider) {
    const providers = PROVIDERS.map(({ id }) => id).join(", ");
    throw new UsageError(`Set --model to provider/model, such as ${USUAL_MODEL}. The providers are ${providers}.`);
  }
  const { id, keys, variable } = provider;
  // An Azure deployment has whatever name its owner gave it.
  const advice = id !== "azure" && !listing(id, name) && successorAdvice(provider, name);
  const remarks = [
    wanted === undefined && `Chose ${model}${found ? `, since ${found.key} is set` : ""}. --model names another.`,
    advice && `${model} is not in the catalogue. ${advice}`,
    id === "vertex" &&
      familyOf(name) === "claude" &&
      "Claude on Vertex takes no key. Add a step that signs in to Google Cloud before Countersign's.",
  ].filter((remark) => typeof remark === "string");
  const secret = keys.find((key) => setting(env, key)) ?? keys[0] ?? "";
  return { model, access: { secret, variable }, remarks };
}
