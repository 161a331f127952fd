import { expect, test } from "vitest";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { ENGINES, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

const MIB = 2 ** 20;
const resources = { memory: 200 * MIB, cpus: 1, disk: 64 * MIB };

const hold = (mebibytes, seconds) => `perl -e '$text = "x"; $text x= ${mebibytes * MIB}; sleep ${seconds}'`;
/** Slowly, so that a limit that does not hold fills no disk. */
const fill = (folder) => `for n in $(seq 100); do head -c 4M /dev/zero > ${folder}/part$n; sleep 0.1; done`;

for (const { name, present } of [...ENGINES, { name: "none", present: process.platform === "linux" }]) {
  describeWith(name === "none" ? "Linux" : name, present, `resources under ${name}`, () => {
    test("stop a command that takes too much, and the sandbox goes on", async () => {
      const engine = await selectEngine(name, { image: TEST_IMAGE, env: process.env });
      const sandbox = startSandbox(emptyFolder(), { engine, resources });

      expect(await run(sandbox, hold(50, 1))).toMatchObject({ exitCode: 0, output: "" });
      const greedy = await run(sandbox, `${hold(300, 60)}; echo status $?`);
      expect(greedy.output).toContain("status 137");
      if (!engine.images) {
        expect(greedy.output).toContain("over 200 MiB (resources.memory)");
        expect((await run(sandbox, "nproc")).output).toBe("1\n");
      }

      expect(await run(sandbox, "head -c 40M /dev/zero > ~/kept; sleep 1")).toMatchObject({ exitCode: 0 });
      expect(await run(sandbox, fill("."))).toMatchObject({
        exitCode: null,
        output: expect.stringContaining("wrote over 64 MiB (resources.disk)"),
      });
      expect(await run(sandbox, "sleep 1; rm part*")).toMatchObject({ exitCode: 0, output: "" });
    });
  });
}
