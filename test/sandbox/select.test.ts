import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { probeEngine, selectEngine } from "../../src/sandbox/engines.ts";
import { SandboxError } from "../../src/sandbox/sandbox.ts";
import { ENGINES, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

const withNoEngine = () => ({ image: TEST_IMAGE, env: { PATH: emptyFolder(), COUNTERSIGN_DATA: emptyFolder() } });

test("auto fails with the install command, and does not fall to none", async () => {
  const error = await selectEngine("auto", withNoEngine()).catch((error) => error);
  expect(error).toBeInstanceOf(SandboxError);
  expect(error.message).toMatch(/apt-get install bubblewrap.*\n- docker: .*\n- podman: .*\n- bwrap: /);
});

test("a named engine is selected untried, and the probe names the settings", async () => {
  const engine = await selectEngine("docker", withNoEngine());
  await expect(probeEngine(engine, TEST_IMAGE)).rejects.toThrow(/COUNTERSIGN_SANDBOX.*COUNTERSIGN_IMAGE/);
});

test.each(["--help", "-v", "", "node --help", "node\n", "oci-archive:image.tar", "dir:image", "/image"])(
  "refuses %j as an image",
  async (image) => {
    const sandbox = startSandbox(emptyFolder(), { engine: await selectEngine("podman", withNoEngine()), image });
    await expect(run(sandbox, "true")).rejects.toThrow("is not an image name");
  },
);

test("a missing workspace fails the first call", async () => {
  await expect(run(startSandbox(join(emptyFolder(), "missing")), "true")).rejects.toThrow(/did not start.*missing/);
});

describeWith("bwrap", ENGINES.find(({ name }) => name === "bwrap").present, "auto", () => {
  test("passes over engines that do not start", async () => {
    const options = withNoEngine();
    symlinkSync((await execa("sh", ["-c", "command -v bwrap"])).stdout, join(options.env.PATH, "bwrap"));
    symlinkSync("/bin/false", join(options.env.PATH, "docker"));
    expect((await selectEngine("auto", options)).name).toBe("bwrap");
  });
});
