import { execFileSync, spawnSync } from "node:child_process";
import { existsSync, mkdirSync, statfsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { ENGINES, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

const MIB = 2 ** 20;
const resources = { memory: 200 * MIB, cpus: 1, disk: 64 * MIB, processes: 200 };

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
      expect(greedy.output).toContain("over 200 MiB (resources.memory)");
      if (!engine.images) expect((await run(sandbox, "nproc")).output).toBe("1\n");
      const [own, host] = (await run(sandbox, "cat /proc/{$$,$PPID}/oom_score_adj")).output.split("\n");
      expect([own, Number(host) < 1000]).toEqual(["1000", true]);

      const server = (await run(sandbox, "sleep 600 & echo $!")).output.trim();
      // Each one's parent ends at once, and none of them multiplies.
      const crowd = await run(sandbox, "for n in $(seq 190); do (sleep 60 &); done; sleep 60");
      expect(crowd).toMatchObject({ exitCode: null, output: expect.stringContaining("its 200 processes") });
      expect(await run(sandbox, `kill ${server}`)).toMatchObject({ exitCode: 0, output: "" });

      expect(await run(sandbox, "head -c 40M /dev/zero > ~/kept; sleep 1")).toMatchObject({ exitCode: 0 });
      expect(await run(sandbox, fill("."))).toMatchObject({
        exitCode: null,
        output: expect.stringContaining("wrote over 64 MiB (resources.disk)"),
      });
      expect(await run(sandbox, "sleep 1; rm part* ~/kept")).toMatchObject({ exitCode: 0, output: "" });
      const hidden = "exec 3>log; rm log; for n in $(seq 50); do head -c 4M /dev/zero >&3; sleep 0.1; done";
      expect((await run(sandbox, hidden)).output).toContain("(resources.disk)");
    });
  });
}

/** A disk of the test's own, so that filling it costs the machine nothing. */
function smallDisk() {
  const folder = emptyFolder();
  execFileSync("mount", ["-t", "tmpfs", "-o", "size=100m", "small", folder]);
  onTestFinished(() => void spawnSync("umount", ["--lazy", folder]));
  const room = () => (statfsSync(folder).bavail * statfsSync(folder).bsize) / MIB;
  async function start(name, spec = {}) {
    mkdirSync(join(folder, name));
    const engine = await selectEngine("bwrap", { image: TEST_IMAGE, env: process.env });
    return startSandbox(join(folder, name), { engine, ...spec });
  }
  return { folder, room, start };
}

describeWith(
  "bwrap, as root",
  process.getuid() === 0 && ENGINES[2].present,
  "a disk that is smaller than the limit",
  () => {
    const steadily = (target) => `for n in $(seq 120); do head -c 1M /dev/zero >>${target}; sleep 0.04; done`;

    test("is not filled by one sandbox, and another goes on beside it", async () => {
      const { room, start } = smallDisk();
      const [greedy, modest] = [await start("greedy"), await start("modest")];
      const waiting = run(modest, "head -c 10M /dev/zero >kept; until [ -e done ]; do sleep 0.2; done");
      // The home is on that disk too.
      expect(await run(greedy, steadily("~/part$n"))).toMatchObject({
        exitCode: null,
        output: expect.stringMatching(/the disk had only \d+ MiB left\. Delete files/),
      });
      expect(room()).toBeGreaterThan(5);
      expect(await run(modest, "head -c 2M /dev/zero >done")).toMatchObject({ exitCode: 0, output: "" });
      expect(await waiting).toMatchObject({ exitCode: 0, output: "" });
      expect(await run(greedy, "rm ~/part*")).toMatchObject({ exitCode: 0, output: "" });
    });

    test("gets back at once what one file took, and a sandbox that had written before is not blamed", async () => {
      const { room, start } = smallDisk();
      const modest = await start("modest");
      const server = (await run(modest, "head -c 30M /dev/zero >kept; sleep 600 & echo $!")).output.trim();
      const { output } = await run(await start("greedy"), "cat /dev/zero >huge");
      expect(output).toMatch(/\/workspace\/huge alone had \d+ MiB, and was deleted/);
      expect(room()).toBeGreaterThan(60);
      expect(await run(modest, `kill ${server} && ls`)).toMatchObject({ exitCode: 0, output: "kept\n" });
    });

    test("costs a person's checkout no file", async () => {
      const { folder, start } = smallDisk();
      expect((await run(await start("own", { inPlace: true }), steadily("huge"))).output).toContain("Delete files");
      expect(existsSync(join(folder, "own/huge"))).toBe(true);
    });
  },
);
