import { createOpenAI } from "@ai-sdk/openai";
import type { Connection, Target } from "../connection.ts";
import { overResponses } from "./responses.ts";

const REPLY = '"role":"assistant","content":[{"type":"output_text"';

/** OpenAI's Responses API, which others serve too. */
export function connect({ name, like, apiKey, baseURL, fetch: send }: Target): Connection {
  // The package leaves out a past reply's type, which OpenAI infers and llama.cpp demands.
  const fetch: typeof send = (input, init) =>
    send(input, { ...init, body: String(init?.body).replaceAll(`{${REPLY}`, `{"type":"message",${REPLY}`) });
  return overResponses(createOpenAI({ apiKey, baseURL, fetch }).responses(name), like, "openai");
}
