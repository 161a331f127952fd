import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { calls, reports, runs, says, together } from "../../src/demo/model/steps.ts";
import { TOKEN } from "../stream/reader.ts";
import { inProcess } from "../support/entrances.ts";
import { play } from "../support/scenario.ts";
import { describeInChromium, fitsAPhone, photograph, visit } from "./browser.ts";

const options = {
  entrance: inProcess,
  private: true,
  env: { COUNTERSIGN_API_TOKEN: TOKEN, COUNTERSIGN_PUBLIC_URL: "https://agent.example.com" },
  config: { models: { "openai-compatible/scripted": { price: { input: 3, output: 15 } } } },
  files: {
    "greet.js": "export function greet(name) {\n  return `Helo, ` + name;\n}\n",
    "debug.log": "",
    ".github/agent.yml": stringify({ verify: ["grep Hello greet.js"], permission: { bash: { "rm *": "ask" } } }),
  },
};

describeInChromium("the page", () => {
  test(
    "follows a run from the status comment's link, and the operator sees its ask and its cost",
    { timeout: 300_000 },
    () =>
      play(options, async ({ issue, model, entrance, data, settle, until }) => {
        const go = join(data, "go");
        model.script(
          calls("task", { subagent_type: "explore", description: "Find the greeting", prompt: "Where is it built?" }),
          calls("grep", { pattern: "Helo" }),
          says("In `greet.js`, line 2."),
          together(
            says("The typo is in `greet.js`. I will fix it and remove the stray log."),
            calls("read", { filePath: "greet.js" }),
            calls("edit", { filePath: "greet.js", oldString: "Helo", newString: "Hello" }),
          ),
          runs("rm debug.log"),
          runs(`echo 'half way!'; until test -e ${go}; do sleep 0.05; done`),
          reports("Fix the greeting", "Fixed the **greeting**."),
        );
        await issue.comment("/agent fix the greeting");
        const linked = /\(https:\/\/agent\.example\.com(\/sessions\/[\w-]+\?link=[\w.-]+)\)/;
        const [, path] = await until(() =>
          issue
            .comments()
            .map(({ body }) => body.match(linked))
            .find(Boolean),
        );
        const page = await visit(entrance.url + path);

        await page.locator(".ask", { hasText: "/agent approve" }).waitFor();
        expect(await page.locator(".ask pre").innerText()).toBe("rm debug.log");
        expect(await page.title()).toBe("Waiting: fix the greeting · Countersign");
        expect(await page.locator(".add").first().textContent()).toContain("Hello");
        await photograph(page, "waiting");
        await page.locator(".subagent > summary", { hasText: "2 steps" }).click();
        expect(await page.locator(".subagent").innerText()).toContain("In greet.js, line 2.");

        const operator = await visit(`${entrance.url}/operator`);
        for (const wrong of ["wrong", "pässwörd ☃"]) {
          await operator.getByLabel("COUNTERSIGN_API_TOKEN").fill(wrong);
          await operator.keyboard.press("Enter");
          expect(await operator.getByRole("alert").innerText()).toContain("refused that token");
        }
        await photograph(operator, "token");
        await operator.getByLabel("COUNTERSIGN_API_TOKEN").fill(` ${TOKEN} `);
        await operator.keyboard.press("Enter");
        expect(await operator.getByLabel("Waiting for an answer").innerText()).toContain("rm debug.log");
        expect(await operator.getByLabel("Spend").innerText()).toMatch(/\w+\/[\w-]+\s+\$\d/);
        await photograph(operator, "operator");
        expect(await fitsAPhone(operator)).toBe(true);

        await issue.comment("/agent approve");
        await page.locator(".streamed", { hasText: "half way" }).waitFor();
        await writeFile(go, "");
        await settle();
        await page.getByRole("link", { name: "pull request #2" }).waitFor();
        await page.locator(".outcome").waitFor();
        expect(await page.locator(".ask footer").innerText()).toBe("Approved by maintainer.");
        expect(await page.locator(".proof").innerText()).toMatch(/Passed.*grep Hello greet\.js.*exit 0/s);
        expect(await page.locator(".outcome").innerText()).toContain("Verified.");
        expect(await page.locator("#bar").innerText()).toMatch(/^\s*7 steps · .*Done$/s);
        expect(await page.locator(".streamed, .draft").count()).toBe(0);
        expect(await page.locator(".file .add").first().innerText()).toContain("Hello");
        await photograph(page, "finished");
        expect(await fitsAPhone(page)).toBe(true);

        await operator.getByLabel("Newest runs").getByRole("link").click();
        await operator.getByRole("link", { name: "pull request #2" }).waitFor();
        expect(operator.url()).toBe(entrance.url + path.split("?")[0]);
        await operator.getByRole("link", { name: "All runs" }).click();
        await operator.getByRole("button", { name: "Sign out" }).click();
        await operator.getByLabel("COUNTERSIGN_API_TOKEN").waitFor();
      }),
  );
});
