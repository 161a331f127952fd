// Servers on loopback for the providers that the scripted model does not speak. Each refuses what the real one does.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { z } from "zod";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { tempFolder } from "../support/git.ts";
import { events } from "./wire.ts";

/** `handle` gives an answer, or throws to refuse with a 400. */
export async function standIn(handle) {
  const requests = [];
  const refusals = [];
  const server = createServer(async (incoming, response) => {
    const sent = await text(incoming);
    const request = {
      url: incoming.url,
      headers: incoming.headers,
      body: sent.startsWith("{") ? JSON.parse(sent) : sent,
    };
    requests.push(request);
    try {
      const { status = 200, headers, body } = await handle(request);
      response.writeHead(status, headers).end(body);
    } catch ({ message }) {
      refusals.push(message);
      response.writeHead(400).end(JSON.stringify({ error: { code: 400, message, status: "INVALID_ARGUMENT" } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests, refusals };
}

export function demand(condition, message) {
  if (!condition) throw new Error(message);
}

/** The scripted model, behind another provider's address and credentials. `translate` gives its path and body. */
export async function beforeScripted(translate) {
  const scripted = await startScriptedModel();
  onTestFinished(scripted.close);
  const front = await standIn(async (request) => {
    const { path, body = request.body } = translate(request);
    const headers = { authorization: `Bearer ${scripted.key}`, "x-api-key": scripted.key };
    const answer = await fetch(scripted.url + path, { method: "POST", headers, body: JSON.stringify(body) });
    return { status: answer.status, body: await answer.text() };
  });
  return { ...front, scripted };
}

const signed = { thoughtSignature: z.string().optional() };
const geminiRequest = z.strictObject({
  systemInstruction: z.object({ parts: z.array(z.strictObject({ text: z.string().min(1) })) }).optional(),
  generationConfig: z.object({
    thinkingConfig: z
      .strictObject({ includeThoughts: z.boolean(), thinkingLevel: z.string(), thinkingBudget: z.int() })
      .partial()
      .refine((config) => !(config.thinkingLevel && config.thinkingBudget))
      .optional(),
  }),
  tools: z.array(z.strictObject({ functionDeclarations: z.array(z.looseObject({ name: z.string() })) })).optional(),
  toolConfig: z.looseObject({}).optional(),
  contents: z.array(
    z.strictObject({
      role: z.enum(["user", "model"]),
      parts: z
        .array(
          z.union([
            z.strictObject({ text: z.string(), thought: z.boolean().optional(), ...signed }),
            z.strictObject({ functionCall: z.looseObject({ name: z.string(), args: z.looseObject({}) }), ...signed }),
            z.strictObject({ functionResponse: z.looseObject({ name: z.string(), response: z.looseObject({}) }) }),
          ]),
        )
        .min(1),
    }),
  ),
});

/** Thinks and calls `bash`, and answers once it has the result. */
export function gemini({ body }) {
  const { contents, generationConfig, tools = [] } = geminiRequest.parse(body);
  // Only `parametersJsonSchema` takes JSON Schema. `parameters` takes a subset of OpenAPI.
  for (const { parameters = {} } of tools.flatMap((tool) => tool.functionDeclarations)) {
    demand(
      !/"(?:\$schema|additionalProperties|const)"/.test(JSON.stringify(parameters)),
      "Unknown name in parameters.",
    );
  }
  for (const [at, { parts }] of contents.entries()) {
    const calls = parts.filter((part) => part.functionCall);
    if (calls.length === 0) continue;
    const accepted = ["c2lnbmVk", "skip_thought_signature_validator"];
    demand(accepted.includes(calls[0].thoughtSignature), "Function call is missing a thought_signature.");
    const results = contents[at + 1]?.parts.filter((part) => part.functionResponse);
    demand(results?.length === calls.length, "The number of function response parts must equal that of calls.");
  }
  const thought = generationConfig.thinkingConfig?.includeThoughts ? [{ text: "I should look.", thought: true }] : [];
  const call = { functionCall: { name: "bash", args: { command: "ls" } }, thoughtSignature: "c2lnbmVk" };
  const parts = contents.length === 1 ? [...thought, call] : [{ text: "One file." }];
  return events({
    candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }],
    usageMetadata: {
      promptTokenCount: 1000,
      cachedContentTokenCount: 400,
      candidatesTokenCount: 10,
      thoughtsTokenCount: 20_000,
      totalTokenCount: 21_010,
    },
  });
}

/** The same conversation over Chat Completions, with `thought` as the first delta. */
export function chat({ body }, thought, usage = { prompt_tokens: 1000, completion_tokens: 10, total_tokens: 1010 }) {
  const call = {
    index: 0,
    id: "call12345",
    type: "function",
    function: { name: "bash", arguments: '{"command":"ls"}' },
  };
  const answered = body.messages.at(-1).role === "tool";
  const deltas = answered ? [{ content: "One file." }] : [thought, { tool_calls: [call] }];
  return events(...deltas.map((delta) => ({ choices: [{ index: 0, delta }] })), {
    choices: [{ index: 0, delta: {}, finish_reason: answered ? "stop" : "tool_calls" }],
    usage,
  });
}

export const TOKEN = "dummy-google-token";

/** Federated credentials name their own token endpoint, so nothing asks Google or a metadata address. */
export async function googleCredentials() {
  const folder = tempFolder();
  const { url } = await standIn(({ body }) => {
    demand(new URLSearchParams(body).get("subject_token") === "dummy-subject", "Invalid grant.");
    const grant = { access_token: TOKEN, token_type: "Bearer", expires_in: 3600 };
    return { headers: { "content-type": "application/json" }, body: JSON.stringify(grant) };
  });
  const [subject, file] = [join(folder, "subject"), join(folder, "credentials.json")];
  const account = {
    type: "external_account",
    audience: "dummy-audience",
    subject_token_type: "urn:ietf:params:oauth:token-type:jwt",
    token_url: `${url}/token`,
    credential_source: { file: subject },
  };
  writeFileSync(subject, "dummy-subject");
  writeFileSync(file, JSON.stringify(account));
  vi.stubEnv("no_proxy", "127.0.0.1");
  onTestFinished(() => void vi.unstubAllEnvs());
  return { GOOGLE_APPLICATION_CREDENTIALS: file, GOOGLE_CLOUD_PROJECT: "p" };
}
