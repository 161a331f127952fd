import { mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { createRepository, tempFolder, writeFiles } from "../support/git.ts";
import { describeWith } from "../support/needs.ts";
import { serverBackends } from "../support/stores.ts";
import { copySource } from "./support.ts";

const QUIETLY = ["--prefer-offline", "--no-audit", "--no-fund"];

/** In a copy, because packing builds dist/ anew, which other tests are using. */
async function pack(source: string) {
  symlinkSync(resolve("node_modules"), join(source, "node_modules"));
  await execa("npm", ["pack"], { cwd: source });
  rmSync(join(source, "node_modules"));
  return join(
    source,
    readdirSync(source).find((name) => name.endsWith(".tgz")),
  );
}

describeWith("a package registry", Boolean(process.env.TEST_INSTALLS), "the package", () => {
  let scratch: string;
  let source: string;
  let project: string;
  beforeAll(async () => {
    scratch = mkdtempSync(join(tmpdir(), "countersign-install-"));
    source = createRepository({}, await copySource(join(scratch, "source"))).folder;
    project = join(scratch, "project");
    writeFiles(project, { "package.json": '{ "type": "module" }\n' });
  });
  afterAll(() => rmSync(scratch, { recursive: true, force: true }));

  function countersign(args: string[], env = {}, node: string[] = []) {
    const options = { cwd: project, env: { PATH: process.env.PATH, TMPDIR: tempFolder(), ...env }, extendEnv: false };
    const [program, ...rest] = [...node, join(project, "node_modules/.bin/countersign"), ...args];
    const child = execa(program, rest, options);
    onTestFinished(() => void child.kill("SIGKILL"));
    return child;
  }

  describe.each([
    ["npm pack", () => pack(source)],
    ["a git URL", () => `git+file://${source}`],
  ])("installed from %s", (_, locate) => {
    // The second install finds the dependencies in place, but nothing of the first's own files.
    beforeAll(async () => {
      rmSync(join(project, "node_modules/countersign"), { recursive: true, force: true });
      await execa("npm", ["install", ...QUIETLY, await locate()], { cwd: project });
    }, 600_000);

    test("it has its licence and no source", () => {
      const files = readdirSync(join(project, "node_modules/countersign")).filter((name) => name !== "node_modules");
      expect(files).toEqual(["LICENSE", "README.md", "app.yml", "dist", "migrations", "package.json", "schema"]);
    });

    test("the demo opens its pull request", async () => {
      // Optimising PGlite's WebAssembly does not pay in so short a run.
      const { stdout } = await countersign(["demo", "--sandbox", "none"], {}, [process.execPath, "--liftoff-only"]);
      expect(stdout).toContain("opened pull request #2");
      expect(stdout).toContain("+  const sorted = [...numbers].sort((a, b) => a - b);");
    }, 300_000);

    test("serve answers the typed client, and the plugin helper builds a schema", async () => {
      const [github, stores] = await Promise.all([startCheckedGitHub(), serverBackends()]);
      onTestFinished(() => github.close());
      const server = countersign(["serve", "--role", "web"], {
        ...stores,
        APP_ID: String(github.app.id),
        PRIVATE_KEY: github.app.privateKey,
        WEBHOOK_SECRET: github.app.webhookSecret,
        GITHUB_API_URL: github.url,
        COUNTERSIGN_API_TOKEN: "a-dummy-token-for-the-session-api",
        HOST: "127.0.0.1",
        PORT: "0",
      });
      const url = await new Promise((found, reject) => {
        server.stderr.on("data", (text) => `${text}`.replace(/listening on (\S+)/, (_, address) => found(address)));
        server.catch(reject);
      });
      expect((await fetch(`${url}/healthz`)).status).toBe(200);

      const use = `import { createClient } from "countersign/client";
        import { tool } from "countersign/plugin";
        const client = createClient({ url: process.argv[1], token: "a-dummy-token-for-the-session-api" });
        console.log(JSON.stringify([(await client.sessions()).sessions, tool.schema.string().safeParse(1).success]));`;
      const used = await execa(process.execPath, ["--input-type=module", "--eval", use, url], { cwd: project });
      expect(used.stdout).toBe("[[],false]");
      server.kill("SIGTERM");
      expect(await server).toMatchObject({ exitCode: 0 });
    });

    test("both exports have types", async () => {
      const nodeTypes = { types: ["node"], typeRoots: [resolve("node_modules/@types")] };
      const compilerOptions = { strict: true, noEmit: true, module: "nodenext", ...nodeTypes };
      writeFiles(project, {
        "tsconfig.json": JSON.stringify({ compilerOptions, files: ["use.ts"] }),
        "use.ts": `import { createClient } from "countersign/client";
          import { tool } from "countersign/plugin";
          // @ts-expect-error
          createClient(1);
          // @ts-expect-error
          tool.schema.missing();`,
      });
      expect(await execa(resolve("node_modules/.bin/tsc"), { cwd: project })).toMatchObject({ stdout: "" });
    });
  });
});
