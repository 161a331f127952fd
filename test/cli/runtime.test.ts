import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { calls, runs, says, together, writes } from "../../src/demo/model/steps.ts";
import { countersign, localSetting } from "../support/cli.ts";
import { git } from "../support/git.ts";

const OPENCODE = {
  "opencode.json": JSON.stringify({
    $schema: "https://example.com/config.json",
    theme: "dark",
    instructions: ["docs/*.md"],
    permission: { edit: { "*.lock": "deny" } },
  }),
  "docs/style.md": "Always rhyme.",
  ".opencode/agent/scribe.md": "---\ndescription: Writes notes\nmode: primary\n---\nYou are the scribe.",
  ".opencode/agents/auditor.md":
    "---\ndescription: Checks notes\nmode: subagent\ntools:\n  write: false\n  edit: false\n---\nYou are the auditor.",
  ".opencode/command/note.md": "---\nagent: scribe\n---\nNote $1 for !`echo release-$((3 + 4))`, after @README.md",
  ".opencode/skill/notes/SKILL.md": "---\nname: notes\ndescription: How notes are laid out\n---\nOne line each.",
};

test("a checkout with only opencode.json and .opencode/ works unchanged", async () => {
  const { folder, model, env, run } = await localSetting(OPENCODE);
  expect(await countersign(["config", "check"], { env, cwd: folder })).toMatchObject({ exitCode: 0 });
  model.script(
    together(calls("skill", { name: "notes" }), writes("a.lock", ""), writes("NOTES.md", "Fast.\n")),
    calls("task", { description: "check", prompt: "Check the notes.", subagent_type: "auditor" }),
    runs("touch audited"),
    says("The auditor's own words."),
    says("Noted."),
  );
  const { exitCode, stdout, stderr } = await run("/note speed");
  expect({ exitCode, stdout }).toEqual({ exitCode: 0, stdout: "Noted." });

  const sent = model.requests.map((request) => JSON.stringify(request));
  const first = ["You are the scribe.", "Always rhyme.", "How notes are laid out", "Note speed for release-7"];
  for (const text of [...first, "A project.", "auditor: Checks notes"]) expect(sent[0]).toContain(text);
  expect(sent[1]).toContain("One line each.");
  expect(sent[2]).toContain("You are the auditor.");
  expect(sent[4]).toContain("The auditor's own words.");
  expect(await git(folder, "status", "--porcelain")).toBe("?? NOTES.md");
  expect(stderr).toContain("    [auditor] ✗ touch audited");
  expect(stderr).not.toContain("own words");
});

test("@ attaches a file whatever its name, and not the text around it", async () => {
  const mentions = {
    "docs/übersicht.md": "@docs/übersicht.md.",
    "文档/说明.md": "看@文档/说明.md的内容",
    "app/[[...id]]/page.tsx": "(@app/[[...id]]/page.tsx)",
    "app/(auth)/@modal/page.tsx": "@app/(auth)/@modal/page.tsx:12",
    "routes/$id/+page.svelte": "@routes/$id/+page.svelte,",
    "one.ts": "@one.ts和@two.ts(12)",
    "two.ts": "",
    Makefile: "@Makefile里",
  };
  const paths = Object.keys(mentions);
  const { model, run } = await localSetting(Object.fromEntries(paths.map((path) => [path, "Text.\n"])));
  model.script(says("Seen."));
  await run(`See ${Object.values(mentions).join(" ")}`);
  expect(model.requests[0].lastMessage.split("\n\n").slice(1)).toEqual(paths.map((path) => `@${path}:\n1: Text.`));
});

test.each([
  ["text", says("word ".repeat(500_000))],
  ["calls", together(...Array.from({ length: 501 }, (_, index) => writes(`${index}.txt`, "")))],
])("a reply with endless %s is dropped, and the model is told", async (_name, runaway) => {
  const { folder, model, run } = await localSetting();
  model.script(runaway, says("Brief."));
  expect(await run("--json", "go")).toMatchObject({ exitCode: 0 });
  expect(model.requests[1].text).toContain("Your reply was too long");
  expect(model.requests[1].text).not.toContain("word word");
  expect(existsSync(join(folder, "0.txt"))).toBe(false);
});

test("many reads in one step all get their result, without a warning", async () => {
  const { model, run } = await localSetting();
  const searches = Array.from({ length: 30 }, (_, index) => calls("read", { filePath: "README.md", limit: index + 1 }));
  model.script(together(...searches), says("Read."));
  const { stderr } = await run("go");
  expect(stderr.match(/✓/g)).toHaveLength(30);
  expect(stderr).not.toContain("Warning");
});

test("without a sandbox, a read-only agent's shell changes nothing", async () => {
  const { folder, model, run } = await localSetting();
  const attempts = [
    "echo x > README.md",
    "git log --output=a",
    "git log --{ou,no-}tput=b",
    "for o in --output=c; do git log $o; done",
    "git log $(echo --output=d)",
    `GIT_TRACE=${folder}/e git status`,
    `GIT_TRACE2_EVENT=${folder}/f git status`,
    "git -c core.fsmonitor='touch g' status",
    "echo --output=h | xargs git log",
    "git log --out''put=i",
    "ls <(touch j)",
    "true 3<>k",
  ];
  model.script(together(...attempts.map(runs)), says("No plan."));
  await run("--agent", "plan", "go");
  expect(model.requests).toHaveLength(2);
  expect(await git(folder, "status", "--porcelain")).toBe("");
  expect(readFileSync(join(folder, "README.md"), "utf8")).toBe("A project.\n");
});
