import { createAzure } from "@ai-sdk/azure";
import type { Connection, Target } from "../connection.ts";
import { ModelSetupError, setting } from "../settings.ts";
import { overResponses } from "./responses.ts";

/** Azure's Responses API. The name is a deployment's. */
export function connect({ name, like, env, apiKey, baseURL, fetch }: Target): Connection {
  const resourceName = setting(env, "AZURE_RESOURCE_NAME");
  if (!baseURL && !/^[\w-]+$/.test(resourceName ?? "")) {
    throw new ModelSetupError(
      `Set AZURE_RESOURCE_NAME to the resource's name, or AZURE_OPENAI_ENDPOINT to its address, to use azure/${name}.`,
    );
  }
  return {
    ...overResponses(createAzure({ apiKey, baseURL, resourceName, fetch }).responses(name), like, "azure"),
    access: "which is a deployment's, AZURE_API_KEY, and AZURE_RESOURCE_NAME or AZURE_OPENAI_ENDPOINT",
  };
}
