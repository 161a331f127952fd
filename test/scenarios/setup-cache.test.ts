import { createHash } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { stringify } from "yaml";
import { reports, runs, writes } from "../../src/demo/model/steps.ts";
import { published } from "../support/delivered.ts";
import { ENGINES, engineSettings } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { scenario } from "../support/scenario.ts";

const options = { env: engineSettings("bwrap"), config: { egress: { private: ["127.0.0.2"] } } };

/** Leaves an entry whose checksum is right, and which tar gives up on. */
function spoil(path) {
  const body = readFileSync(path).subarray(0, -32);
  body.fill("x", body.lastIndexOf("ustar") - 257);
  writeFileSync(path, Buffer.concat([body, createHash("sha256").update(body).digest()]));
}

describeWith("bwrap", ENGINES.find(({ name }) => name === "bwrap").present, "the setup cache", () => {
  scenario("a resume and a verify install only what a changed lockfile needs", options, async (scene) => {
    const { repo, issue, model, data, settle } = scene;
    const installs = [];
    const registry = createServer((request, response) => {
      installs.push(request.url.split("/")[1]);
      response.writeHead(404).end();
    }).listen(0, "127.0.0.2");
    onTestFinished(() => void registry.close());
    await once(registry, "listening");
    const fetch = `git -C / ls-remote http://127.0.0.2:${registry.address().port}/$(cat deps.lock) || true`;
    const config = {
      setup: [fetch, "cp deps.lock ~/installed; echo $HTTP_PROXY > ~/proxy"],
      verify: ['cmp deps.lock ~/installed && test ! -e ~/agent && test "$(cat ~/proxy)" = "$HTTP_PROXY"'],
      permission: { bash: { "tee *": "ask" } },
      asks: { park_after: 0 },
    };
    repo.push({ ".github/agent.yml": stringify(config), "deps.lock": "v1\n" });

    model.script(
      runs("touch ~/agent"),
      runs("cat ~/installed | tee seen.txt"),
      writes("deps.lock", "v2\n"),
      reports("Upgrade"),
    );
    issue.comment("/agent upgrade");
    await settle();
    issue.comment("/agent approve");
    await settle();
    expect(repo.file("seen.txt", "agent/issue-1")).toBe("v1\n");
    expect(issue.replies()[0]).toContain("**Verified.**");
    expect(installs).toEqual(["v1", "v2"]);
    expect(published(repo, ".md").match(/did not run: the setup cache had its result/g)).toHaveLength(2);

    const folder = join(data, "setup-cache", readdirSync(join(data, "setup-cache"))[0]);
    const entries = () => readdirSync(folder).filter((name) => name !== "checks");
    spoil(join(folder, entries()[0]));
    const second = repo.createIssue({ title: "Another", body: "" });
    model.script(runs("cp ~/installed again.txt"), reports("Note the version"));
    second.comment("/agent note the version");
    await settle();
    expect(second.replies()[0]).toContain("**Verified.**");
    // The damaged entry cost one fresh install, which filled the cache again for `verify`.
    expect(installs).toEqual(["v1", "v2", "v1"]);
    expect(entries()).toHaveLength(1);
  });
});
