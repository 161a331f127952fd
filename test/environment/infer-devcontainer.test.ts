import { expect, test } from "vitest";
import { stringify } from "yaml";
import { CI, inferred, NODE, workflow } from "./inferring.ts";

const PATH = ".devcontainer/devcontainer.json";
const variable = (name) => `$${"{"}${name}}`;
const withSettings = (settings, files = {}) => inferred({ ...NODE, ...files, [PATH]: JSON.stringify(settings) });

test("a devcontainer gives the image, languages, variables and commands", async () => {
  const text = `{ // With comments.
    "build": { "dockerfile": "Dockerfile", "context": ".." },
    "features": { "ghcr.io/devcontainers/features/python:1": { "version": "3.12" } },
    "containerEnv": { "TZ": "UTC" },
    "remoteEnv": { "PATH": "${variable("containerEnv:PATH")}:/opt/bin" },
    "postCreateCommand": { "a": "npm install", "b": ["./prepare", "a b"] },
    "postStartCommand": "./serve --daemon",
  }`;
  expect(await inferred({ ...NODE, [PATH]: text, ".devcontainer/Dockerfile": "FROM node" })).toMatchObject({
    image: { dockerfile: ".devcontainer/Dockerfile" },
    toolchains: { python: "3.12" },
    variables: { TZ: "UTC", PATH: "$PATH:/opt/bin" },
    setup: ["npm install", "./prepare 'a b'"],
    start: ["./serve --daemon"],
    verify: ["npm test"],
    sources: { image: PATH, verify: "package-lock.json" },
  });
});

test("what it asks of the host is ignored", async () => {
  const ofTheHost = {
    initializeCommand: "touch host",
    mounts: ["source=/,target=/host"],
    runArgs: ["--network=host"],
    privileged: true,
  };
  const { skipped, ...found } = await withSettings({
    ...ofTheHost,
    image: "registry.example.com/dev:1",
    containerEnv: { TOKEN: variable("localEnv:TOKEN"), OUTSIDE: variable("localWorkspaceFolder") },
    postCreateCommand: `./login ${variable("localEnv:TOKEN:none")}`,
  });
  expect(found).toMatchObject({ image: "registry.example.com/dev:1", setup: ["npm ci"] });
  expect(JSON.stringify(found)).not.toMatch(/host|TOKEN|OUTSIDE|login/);
  expect(skipped.map(({ what }) => what)).toEqual([
    ...Object.keys(ofTheHost),
    "The variable TOKEN",
    "The variable OUTSIDE",
    "./login …",
  ]);
});

test.each(["../../Dockerfile", "/etc/Dockerfile", "Missing"])("the Dockerfile %s is not built", async (dockerfile) => {
  expect((await withSettings({ build: { dockerfile } })).image).toBe("docker.io/library/node:24-bookworm");
});

test("Compose's other services run beside the sandbox", async () => {
  const services = {
    app: { image: "node:22", environment: { URL: "redis://cache:6379" } },
    cache: { image: "redis:7", privileged: true },
  };
  const found = await withSettings(
    { dockerComposeFile: "compose.yml", service: "app" },
    { ".devcontainer/compose.yml": stringify({ services }) },
  );
  expect([found.image, found.variables, found.services]).toEqual([
    "docker.io/library/node:22",
    { URL: "redis://localhost:6379" },
    { cache: { image: "docker.io/library/redis:7", variables: {} } },
  ]);
});

test("a workflow that sets up a toolchain comes first", async () => {
  const files = { [CI]: workflow([{ uses: "actions/setup-node@v4", with: { "node-version": 22 } }, "npm test"]) };
  expect((await withSettings({ image: "registry.example.com/dev" }, files)).image).toBe(
    "docker.io/library/node:22-bookworm",
  );
});

test.each(['{ "image": ', '{ "image": "no such name" }'])("%s costs a note", async (text) => {
  const found = await inferred({ ...NODE, [PATH]: text });
  expect(found).toMatchObject({ verify: ["npm test"], notes: [expect.stringContaining(PATH)] });
  expect(found.image).toBe("docker.io/library/node:24-bookworm");
});
