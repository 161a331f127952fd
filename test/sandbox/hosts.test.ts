// What other machines need, as far as this one can show it.
import { randomUUID } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { rgPath } from "@vscode/ripgrep";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { appArmorAdvice } from "../../src/sandbox/engines/bwrap.ts";
import { ContainerCli } from "../../src/sandbox/engines/cli.ts";
import { containerEngine } from "../../src/sandbox/engines/container.ts";
import { ENGINES, leftoverContainers, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

test.each([
  ["1", "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted", true],
  ["1", "bwrap: setting up uid map: Permission denied", true],
  ["1", "spawn bwrap ENOENT", false],
  ["0", "bwrap: setting up uid map: Permission denied", false],
])("with AppArmor's restriction at %s, %j is blamed on it: %s", async (value, problem, blamed) => {
  const setting = join(emptyFolder(), "setting");
  writeFileSync(setting, `${value}\n`);
  expect((await appArmorAdvice(`The sandbox did not start: ${problem}`, setting)).includes("AppArmor")).toBe(blamed);
});

describeWith("podman", ENGINES[1].present, "Podman", () => {
  test("is given whole names, and still finds an image that was built under a short one", async () => {
    const cli = new ContainerCli("podman", process.env);
    const names = ["golang:0.1", "acme/ci", "images.example.com/ci", TEST_IMAGE.replace("localhost/", "")];
    expect(await Promise.all(names.map((name) => cli.reference(name)))).toEqual([
      "docker.io/library/golang:0.1",
      "docker.io/acme/ci",
      "images.example.com/ci",
      TEST_IMAGE,
    ]);
  });

  test("is told to do without SELinux's label, and so relabels no checkout", async () => {
    const [engine, label] = [containerEngine("podman", process.env), randomUUID()];
    await run(startSandbox(emptyFolder(), { engine, label, inPlace: true }), "true");
    const [{ HostConfig }] = JSON.parse(
      (await execa("podman", ["inspect", ...(await leftoverContainers("podman", label))])).stdout,
    );
    expect(HostConfig.SecurityOpt).toContain("label=disable");
    expect(HostConfig.Binds.join(" ")).not.toMatch(/[:,]z\b/i);
  });
});

describeWith("docker", ENGINES[0].present, "a worker that is not on Linux", () => {
  test("takes Node and ripgrep from one image, and runs them in another that has neither", async () => {
    const env = { ...process.env, COUNTERSIGN_DATA: emptyFolder() };
    const name = `localhost/countersign-built:${randomUUID()}`;
    const spec = { image: "localhost/countersign-node:test", name, env: {}, label: "test", lifetimeMs: 100_000 };
    await containerEngine("docker", env).images.build(spec, (builder) =>
      builder.copyFiles([{ path: "rg", content: readFileSync(rgPath), executable: true }], {
        sources: ["rg"],
        target: "/usr/local/bin/",
      }),
    );
    onTestFinished(() => execa("docker", ["rmi", name]));
    vi.spyOn(process, "platform", "get").mockReturnValue("darwin");
    onTestFinished(() => void vi.restoreAllMocks());

    const sandbox = startSandbox(emptyFolder(), {
      engine: containerEngine("docker", { ...env, COUNTERSIGN_RUNTIME_IMAGE: name }),
    });
    const { output } = await run(sandbox, "command -v node; echo found | rg found; sha256sum </.countersign/node");
    const inImage = [
      "run",
      "--rm",
      "--network=none",
      "--memory=100m",
      "--entrypoint=sh",
      name,
      "-c",
      "sha256sum </usr/local/bin/node",
    ];
    expect(output).toBe(`found\n${(await execa("docker", inImage)).stdout}\n`);
  });
});
