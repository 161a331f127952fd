import { once } from "node:events";
import { text } from "node:stream/consumers";
import { expect, test } from "vitest";
import { spawnIn } from "../../src/sandbox/channel.ts";
import { isRunning } from "../support/processes.ts";
import { emptyFolder, startSandbox } from "../support/sandbox.ts";

test("carries a program's streams whole, and says how it ended", async () => {
  const sandbox = startSandbox(emptyFolder());
  const input = "é".repeat(500_000);
  const channel = spawnIn(sandbox, { command: ["sh", "-c", 'cat; echo "$WORD" >&2; exit 3'], env: { WORD: "bye" } });
  channel.stdin.end(input);
  expect(await text(channel.stdout)).toBe(input);
  expect(await channel.ended).toEqual({ exitCode: 3, stderr: "bye\n" });

  const missing = spawnIn(sandbox, { command: ["no-such-program"] });
  missing.stdin.end("anyone there?");
  expect(await text(missing.stdout)).toBe("");
  expect((await missing.ended).stderr).toContain("ENOENT");
});

test("keeps the output of a program that ends before it is read", async () => {
  const sandbox = startSandbox(emptyFolder());
  const early = spawnIn(sandbox, { command: ["echo", "early"] });
  expect(await text(spawnIn(sandbox, { node: "console.log(6 * 7)" }).stdout)).toBe("42\n");
  expect(await text(early.stdout)).toBe("early\n");
});

test("killing a program ends its children", async () => {
  const channel = spawnIn(startSandbox(emptyFolder()), { command: ["sh", "-c", "sleep 600 & echo $!; wait"] });
  const child = Number(await once(channel.stdout, "data"));
  expect(await isRunning(child)).toBe(true);
  await channel.kill();
  await expect.poll(() => isRunning(child), { timeout: 10_000 }).toBe(false);
});
