// Small projects with real dependencies, and no configuration, in stand-ins for the official images.
import { lookup } from "node:dns/promises";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { execaSync } from "execa";
import { beforeAll, expect, test } from "vitest";
import { reports, runs, writes } from "../../src/demo/model/steps.ts";
import { askIds } from "../support/asks.ts";
import { countersign } from "../support/cli.ts";
import { engineSettings } from "../support/engines.ts";
import { tempFolder, writeFiles } from "../support/git.ts";
import { describeWith } from "../support/needs.ts";
import { play } from "../support/scenario.ts";

const PATIENCE_MS = 600_000;
const { NODE_EXTRA_CA_CERTS, TEST_INSTALLS } = process.env;
const hasImages = () =>
  !execaSync("docker", ["image", "inspect", "localhost/countersign-java:test"], { reject: false }).failed;
const present = Boolean(TEST_INSTALLS) && hasImages();

function project(language) {
  const folder = `test/fixtures/projects/${language}`;
  const entries = readdirSync(folder, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map(({ parentPath, name }) => join(parentPath, name));
  return Object.fromEntries(paths.map((path) => [relative(folder, path), readFileSync(path, "utf8")]));
}

describeWith("Docker, the stand-in images and package registries", present, "with no configuration", () => {
  const operator = { egress: { private: [] } };
  // A build machine may have its package registries at a private address.
  beforeAll(async () => {
    const { hostname } = new URL(execaSync("npm", ["config", "get", "registry"]).stdout);
    operator.egress.private.push((await lookup(hostname, 4)).address);
  });
  const env = { ...engineSettings("docker"), COUNTERSIGN_IMAGE: "", NODE_EXTRA_CA_CERTS };

  test.for([
    ["node", "npm test", /pass 1/],
    ["python", "pytest", /1 passed/],
    ["go", "go test ./...", /ok\s+example\.com\/orders/],
    ["rust", "cargo test", /1 passed/],
    ["java", "mvn --batch-mode --no-transfer-progress test", /Tests run: 1, Failures: 0/],
  ])(
    "the model runs a %s project's tests, and its change is verified",
    { timeout: PATIENCE_MS },
    ([language, command, passed]) =>
      play({ env, config: operator, files: project(language) }, async ({ repo, issue, model, settle }) => {
        model.script(
          runs(command),
          writes("README.md", "# Orders\n"),
          reports("Add a README", "It names the project."),
        );
        issue.comment("/agent add a README");
        await settle();

        expect(model.requests[1].lastMessage).toMatch(passed);
        expect(askIds(issue.replies())).toEqual([]);
        const [pull] = repo.pullRequests();
        expect(repo.paths("agent/issue-1")).toEqual([...Object.keys(project(language)), "README.md"].sort());
        expect(pull.body).toMatch(/\*\*Verified\.\*\*[\s\S]*1 passed/);
        expect(pull.draft).toBe(false);
      }),
  );

  test.for(["python", "rust"])(
    "bwrap tests a %s project with the machine's toolchain",
    { timeout: PATIENCE_MS },
    async (language) => {
      const [folder, data] = [tempFolder(), tempFolder()];
      cpSync(`test/fixtures/projects/${language}`, folder, { recursive: true });
      writeFiles(data, { "operator.yml": JSON.stringify(operator) });
      const settings = {
        HOME: process.env.HOME,
        NODE_EXTRA_CA_CERTS,
        COUNTERSIGN_DATA: data,
        COUNTERSIGN_CONFIG: join(data, "operator.yml"),
      };
      const { exitCode, stdout, stderr } = await countersign(["verify", "--dir", folder, "--sandbox", "bwrap"], {
        env: settings,
      });
      expect([exitCode, stdout], stderr).toEqual([0, expect.stringContaining("1 passed")]);
    },
  );
});
