import { type Layer, present } from "../../config/layer.ts";
import { modelsOf } from "../../config/resolve.ts";
import type { ModelSettings } from "../../model/model.ts";
import { providerId } from "../../model/providers/table.ts";

/** What the operator says of a model and of its provider. An endpoint holds credentials, so `Config` does not have it. */
export function modelSettings({ settings }: Layer, id: string): ModelSettings {
  const provider = providerId(id.trim().split("/")[0] ?? "");
  const [, endpoint] = Object.entries(settings.providers ?? {}).find(([name]) => providerId(name) === provider) ?? [];
  return { ...modelsOf(settings).get(id), endpoint: endpoint && present(endpoint) };
}
