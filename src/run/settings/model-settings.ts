import type { Layer } from "../../config/layer.ts";
import { modelsOf } from "../../config/resolve.ts";
import { endpointOf } from "../../config/schema/providers.ts";
import type { ModelSettings } from "../../model/model.ts";

/** What the operator says of a model and of its provider. An endpoint holds credentials, so `Config` does not have it. */
export function modelSettings({ settings }: Layer, id: string): ModelSettings {
  return { ...modelsOf(settings).get(id), endpoint: endpointOf(settings.providers, id) };
}
