import { expect, onTestFinished, test } from "vitest";
import { scriptedProviders, startScriptedModel } from "../../src/demo/model/server.ts";
import { calls, fails, says, thinks, together } from "../../src/demo/model/steps.ts";
import { modelChecks } from "../../src/doctor/model.ts";
import { operatorOf } from "../config/support.ts";

const echoes = together(thinks("I should call it."), calls("echo", { text: "OK" }));
const run = (env, yaml) =>
  Promise.all(modelChecks(env, operatorOf(yaml)).map((check) => check.run(new AbortController().signal)));

async function examine(provider, ...steps) {
  const scripted = await startScriptedModel();
  onTestFinished(scripted.close);
  scripted.script(...steps);
  const { model, env } = scripted.settings(provider);
  const [finding] = await run(env, JSON.stringify({ model, models: { [model]: { price: { input: 1, output: 1 } } } }));
  scripted.verify();
  expect(scripted.requests[1].messages.at(-1)).toMatchObject({ role: "tool", text: "OK" });
  return `${finding.status} ${finding.text}`;
}

test.each(scriptedProviders)("doctor gives %s a tool's result, whether it calls the tool or not", async (provider) => {
  expect(await examine(provider, echoes, says("OK"))).toMatch(/^ok .* called a tool/);
  expect(await examine(provider, says("OK"), says("OK"))).toMatch(/^warn .* did not call the tool/);
});

test("doctor fails a server that refuses only the second step", async () => {
  expect(await examine("openai-compatible", echoes, fails(400, "No such role."))).toMatch(
    /^fail .*result.*No such role/s,
  );
});

test("doctor suggests a model for the key that it finds, and checks each fallback", async () => {
  const [finding] = await run({ GEMINI_API_KEY: "dummy-key" }, "triage: false");
  expect(finding.text).toContain("GEMINI_API_KEY is set, so try google/gemini-");
  await expect(run({}, "fallback_models: groq/m")).rejects.toThrow("Set GROQ_API_KEY");
});
