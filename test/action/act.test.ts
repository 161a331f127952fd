import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { describeWith } from "../support/needs.ts";

const present = existsSync(join(process.env.WORKFLOW_TOOLS ?? "", "act")) && process.getuid() === 0;

describeWith("act, and root", present, "workflows under act", () => {
  // act and npm would use the network if there were one. So they and the fakes get a namespace with only loopback.
  test("the jobs in act/jobs.ts pass", { timeout: 900_000 }, async ({ signal }) => {
    const vitest = [process.execPath, "node_modules/vitest/vitest.mjs", "run", "--config", "test/action/act/config.ts"];
    const isolated = ["--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", ...vitest];
    const { exitCode, all } = await execa("unshare", isolated, { all: true, reject: false, cancelSignal: signal });
    expect(exitCode, all).toBe(0);
  });
});
