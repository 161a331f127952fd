import { createAnthropic } from "@ai-sdk/anthropic";
import type { Connection, Target } from "../connection.ts";
import { overMessages } from "./messages.ts";

/** Anthropic's Messages API, which others serve too. */
export function connect(target: Target): Connection {
  const { name, apiKey, fetch } = target;
  // Anthropic's own clients take the address without the version, and others take it with.
  const baseURL = target.baseURL?.replace(/(\/v1)?\/?$/, "/v1");
  return overMessages(createAnthropic({ apiKey, baseURL, fetch })(name), target, "anthropic");
}
