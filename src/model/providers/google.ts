import { createGoogleGenerativeAI } from "@ai-sdk/google";
import type { Connection, Target } from "../connection.ts";
import { overGemini } from "./gemini.ts";

/** The Gemini API. */
export function connect({ name, like, apiKey, baseURL, fetch }: Target): Connection {
  return overGemini(createGoogleGenerativeAI({ apiKey, baseURL, fetch })(name), like, "google");
}
