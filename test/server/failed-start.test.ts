import { expect, onTestFinished, test } from "vitest";
import { describeWithServers } from "../queue/harness.ts";
import { openDatabase } from "../store/leased.ts";
import { serve } from "../support/entrances.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { serverBackends } from "../support/stores.ts";

describeWithServers("a worker whose database fails after it has connected", () => {
  test.each(["sessions", "deployment"])("exits, at its first query of %s", async (table) => {
    const [github, servers] = await Promise.all([startCheckedGitHub(), serverBackends()]);
    onTestFinished(github.close);
    const { db } = await openDatabase(servers);
    await db.execute(`ALTER TABLE countersign.${table} RENAME TO away`);
    const env = {
      ...servers,
      PATH: process.env.PATH,
      APP_ID: String(github.app.id),
      PRIVATE_KEY: github.app.privateKey,
      WEBHOOK_SECRET: github.app.webhookSecret,
      GITHUB_API_URL: github.url,
      HOST: "127.0.0.1",
      PORT: "0",
      COUNTERSIGN_DATA: github.folder,
      COUNTERSIGN_SANDBOX: "none",
      COUNTERSIGN_MODEL: "openai-compatible/scripted",
      OPENAI_BASE_URL: `${github.url}/unused`,
      OPENAI_API_KEY: "dummy-key",
    };
    await expect(serve(env, "worker")).rejects.toThrow("exited with 1 before it listened");
  });
});
