import { copyFile, mkdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { readJournalFile } from "../../src/cli/transcript/journal-file.ts";
import { countersign } from "../support/cli.ts";
import { tempFolder } from "../support/git.ts";

const PUBLISHED = fileURLToPath(new URL("../fixtures/run-v1.jsonl", import.meta.url));
const KEY = "a key with no telltale shape";

function journal(events, first = 1) {
  const at = "2026-12-25T12:00:00.000Z";
  return events.map((event, index) => `${JSON.stringify({ v: 1, position: first + index, at, ...event })}\n`).join("");
}

const run = (id, text) => [
  { type: "run.started", run: id },
  { type: "message", text },
  { type: "run.ended", outcome: { kind: "finished", summary: `Did ${id}.` } },
];

async function saved(content) {
  const path = join(await tempFolder(), "journal.jsonl");
  await writeFile(path, content);
  return path;
}

test("a local session is rendered run by run, masked and inert, as Markdown or HTML", async () => {
  const data = await tempFolder();
  const folder = join(data, "sessions", "work");
  await mkdir(folder, { recursive: true });
  const text = `Use ${KEY} \x1b]0;title\x07<script>alert(1)</script>`;
  await writeFile(join(folder, "journal.jsonl"), journal([...run("one", text), ...run("two", "Go on")]));
  const options = { env: { COUNTERSIGN_DATA: data, OPENAI_API_KEY: KEY }, cwd: data };

  const { stdout } = await countersign(["transcript", "work"], options);
  expect(stdout).toMatch(/# Transcript of run `one`.*redacted.*Did one.*# Transcript of run `two`.*Did two/s);
  await countersign(["transcript", "work", "--run", "one", "-o", "out.html"], options);
  const page = await readFile(join(data, "out.html"), "utf8");
  expect(page).toMatch(/^<!doctype html>.*Did one/is);
  expect(page).not.toContain("Did two");
  for (const hidden of [KEY, "\x1b", "\x07", "<script>alert"]) expect(stdout + page).not.toContain(hidden);
});

test("a published run is read from standard input", async () => {
  const { stdout } = await countersign(["transcript", "-"], { stdin: "pipe", input: await readFile(PUBLISHED) });
  expect(stdout).toMatch(/^# Transcript of run `20261225-212232-199e18`.*Write b\.txt/s);
});

test("bad usage names its cause, and the journal is never overwritten", async () => {
  const path = await saved("");
  await copyFile(PUBLISHED, path);
  const env = { COUNTERSIGN_DATA: await tempFolder() };
  for (const [args, message] of [
    [["nowhere"], /nowhere is neither a journal nor a session in /],
    [[path, "--run", "x"], /Set --run to one of last, 20261225-212232-199e18\./],
    [[path, "-o", path], /names the journal itself/],
    [[await saved(journal([{ type: "step" }]))], /has an entry that is not as Countersign wrote it/],
  ]) {
    const result = await countersign(["transcript", ...args], { env });
    expect(result).toMatchObject({ exitCode: 2, stdout: "", stderr: expect.stringMatching(message) });
  }
  expect(await readFile(path)).toEqual(await readFile(PUBLISHED));
});

const clean = journal(run("later", "Grüße"), 41);

test.each([
  ["a BOM, CRLF and blank lines", `\uFEFF${clean.replaceAll("\n", " \r\n\r\n")}`, 0],
  ["UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le"), 0],
  ["no last newline", clean.trimEnd(), 0],
  ["a torn last line", `${clean}{"v":1,"posi`, 1],
])("a file with %s reads as a clean one", async (_, content, count) => {
  const warnings = [];
  const entries = await readJournalFile(await saved(content), (text) => warnings.push(text));
  expect(entries).toEqual(
    clean
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line)),
  );
  expect(warnings).toHaveLength(count);
});

test.each([
  ["\n", /is empty/],
  ["# Transcript", /line 1: this is not a journal entry/],
  ['{"name":"a package"}\n', /line 1: this is not a journal entry/],
  [`${clean}null\n${clean}`, /line 4: this is not a journal entry/],
  [clean + clean, /line 4: entry 41 follows entry 43/],
  [clean.replace('"v":1', '"v":2'), /is in format 2.*Upgrade/],
])("bad file %# is refused", async (content, message) => {
  await expect(readJournalFile(await saved(content), () => {})).rejects.toThrow(message);
});
