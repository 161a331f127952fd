import { describe, expect, test } from "vitest";
import { type ScriptedProvider, scriptedProviders } from "../../src/demo/model/server.ts";
import { disconnectsMidReply, fails, rateLimited, type Step, says } from "../../src/demo/model/steps.ts";
import { textOf } from "../../src/session/history.ts";
import { countersign, localSetting } from "../support/cli.ts";

async function runWith(provider: ScriptedProvider, ...steps: Step[]) {
  const { folder, model, env } = await localSetting();
  model.script(...steps);
  const settings = model.settings(provider);
  const { exitCode, stdout } = await countersign(["run", "--json", "--model", settings.model, "go"], {
    env: { ...env, ...settings.env },
    cwd: folder,
  });
  model.verify();
  const journal = String(stdout)
    .split("\n")
    .map((line) => JSON.parse(line));
  return {
    exitCode,
    journal,
    failures: journal.filter(({ type }) => type === "step.failed"),
    requests: model.requests,
  };
}

describe.each(scriptedProviders)("%s", (provider) => {
  test("a cut stream and a 429 about tokens are retried unchanged, and leave nothing behind", async () => {
    const throttled = { ...fails(429, "Too many tokens, please wait before trying again."), retryAfterMs: 20 };
    const { exitCode, journal, failures, requests } = await runWith(
      provider,
      disconnectsMidReply(),
      throttled,
      says("Done."),
    );
    expect(exitCode).toBe(0);
    expect(failures).toMatchObject([
      { retryInMs: expect.toSatisfy((ms) => ms >= 2000 && ms <= 2500) },
      { retryInMs: 20, error: expect.stringContaining("Too many tokens") },
    ]);
    expect(requests.map(({ body }) => body)).toEqual(Array(3).fill(requests[0]?.body));
    expect(journal.filter(({ type }) => type === "step").map(({ parts }) => textOf(parts))).toEqual(["Done."]);
  });
});

test("a wait of more than five minutes ends the run, and is named", async () => {
  const { exitCode, journal, failures } = await runWith("openai-compatible", {
    ...rateLimited(),
    retryAfterMs: 3_600_000,
  });
  expect(exitCode).toBe(1);
  expect(failures.map(({ retryInMs }) => retryInMs)).toEqual([undefined]);
  expect(journal.findLast(({ type }) => type === "run.ended").outcome.reason).toContain("a wait of 60 minutes");
});
