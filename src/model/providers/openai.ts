import { createOpenAI } from "@ai-sdk/openai";
import type { Connection, Target } from "../connection.ts";
import { overResponses } from "./responses.ts";

/** OpenAI's Responses API. */
export function connect({ name, like, apiKey, baseURL, fetch }: Target): Connection {
  return overResponses(createOpenAI({ apiKey, baseURL, fetch }).responses(name), like, "openai");
}
