import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runs, says } from "../../src/demo/model/steps.ts";
import { countersign, localSetting } from "../support/cli.ts";

const files = { ".github/agent.yml": 'permission: { bash: { "tee *": ask } }\n' };
const append = runs("echo \u202eonce | tee -a log.txt");

test("without a terminal an ask is denied, and the model carries on", async () => {
  const { folder, model, run } = await localSetting(files);
  model.script(append, says("I could not."));
  expect((await run("go")).exitCode).toBe(0);
  expect(model.requests[1].lastMessage).toContain("Nobody is there to answer.");
  expect(existsSync(join(folder, "log.txt"))).toBe(false);
});

test.each([
  ["what?\ny\n", true],
  ["Approve.\r\n", true],
  ["deny: not today\n", false],
  ["a\n", false],
  ["", false],
])("prompted, the input %j lets the call run: %s", async (input, ran) => {
  const { folder, model, env } = await localSetting(files);
  model.script(append, says("Finished."));
  const result = await countersign(["run", "--on-ask", "prompt", "go"], { env, cwd: folder, stdin: "pipe", input });
  expect(result).toMatchObject({
    exitCode: 0,
    stderr: expect.stringContaining("│ echo ⟨U+202E⟩once | tee -a log.txt"),
  });
  expect(existsSync(join(folder, "log.txt"))).toBe(ran);
});

test("answers that are piped in go to the asks in turn", async () => {
  const { folder, model, env } = await localSetting(files);
  model.script(runs("echo 1 | tee -a log.txt"), runs("echo 2 | tee -a log.txt"), says("Finished."));
  await countersign(["run", "--on-ask", "prompt", "go"], { env, cwd: folder, stdin: "pipe", input: "n\ny\n" });
  expect(readFileSync(join(folder, "log.txt"), "utf8")).toBe("2\n");
});

test("a parked run exits 3, and goes on when its session is answered", async () => {
  const { folder, model, run } = await localSetting(files);
  model.script(append, says("Finished."));
  const again = (prompt) => run("--on-ask", "park", "--session", "s", prompt);
  expect((await again("go")).exitCode).toBe(3);
  expect((await again("and hurry")).exitCode).toBe(3);
  expect((await again("approve 00000000")).exitCode).toBe(2);
  expect(await again("approve")).toMatchObject({ exitCode: 0, stdout: "Finished." });
  expect(readFileSync(join(folder, "log.txt"), "utf8")).toBe("\u202eonce\n");
  expect(model.requests[1].lastMessage).toBe("and hurry");
});

test("an approval is not carried out in another checkout", async () => {
  const [{ model, run }, other] = await Promise.all([localSetting(files), localSetting(files)]);
  model.script(append);
  await run("--on-ask", "park", "--session", "s", "go");
  expect(await run("--dir", other.folder, "--session", "s", "approve")).toMatchObject({ exitCode: 2 });
  expect(existsSync(join(other.folder, "log.txt"))).toBe(false);
});
