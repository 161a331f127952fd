import type { Config } from "../../config/config.ts";
import type { Layer } from "../../config/layer.ts";
import { withFallbacks } from "../../model/fallback.ts";
import type { Model, ModelSettings } from "../../model/model.ts";
import { ModelSetupError } from "../../model/providers.ts";
import { modelRefusal, unpricedRefusal } from "./limits.ts";
import { modelSettings } from "./model-settings.ts";

export interface ModelSource {
  readonly config: Config;
  readonly operator: Layer;
  /** The operator's choice, which stands in for a model that is not set up. */
  readonly fallback: string | undefined;
  /** Set where a model must have a known price. */
  readonly priced?: boolean;
  open(id: string, settings: ModelSettings): Promise<Model>;
  notice(text: string): Promise<void>;
}

/** Opens each model of a run once. Without an id, it gives the configured one. */
export function modelOpener(source: ModelSource): (id?: string) => Promise<Model> {
  const { config, operator, fallback, priced, open, notice } = source;
  const fallbacks = { ids: operator.settings.fallback_models ?? [], open: openAllowed, notice };
  const opened = new Map<string, Promise<Model>>();

  async function openAllowed(id: string): Promise<Model> {
    const refusal = modelRefusal(config.limits.models, id);
    if (refusal) throw new ModelSetupError(refusal);
    const model = await open(id, modelSettings(operator, id));
    if (priced && !model.hasPrice?.()) throw new ModelSetupError(unpricedRefusal(id));
    return model;
  }

  async function openOrFallBack(id: string): Promise<Model> {
    try {
      return withFallbacks(await openAllowed(id), fallbacks);
    } catch (error) {
      if (!(error instanceof ModelSetupError) || !fallback || fallback === id) throw error;
      const model = await openModel(fallback);
      await notice(`The model ${id} is not set up here, so ${fallback} was used. ${error.message}`);
      return model;
    }
  }

  async function openModel(id = config.model ?? fallback): Promise<Model> {
    if (!id) throw new ModelSetupError("No model is configured. Set COUNTERSIGN_MODEL or `model`, as provider/model.");
    const model = opened.get(id) ?? openOrFallBack(id);
    opened.set(id, model);
    return model;
  }
  return openModel;
}
