import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { readOrder } from "../../src/cli/attach/input.ts";
import { AttachedView } from "../../src/cli/attach/view.ts";
import { explainRemote, openRemote } from "../../src/cli/remote.ts";
import { calls, reports, runs, says } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { countersign } from "../support/cli.ts";
import { describeWith } from "../support/needs.ts";
import { scenario } from "../support/scenario.ts";

const CLI = fileURLToPath(new URL("../../dist/cli.js", import.meta.url));
const env = { COUNTERSIGN_API_TOKEN: "the operator's token" };
const options = { ...policy({ permission: { bash: { "touch *": "ask" } } }), env };
const ESCAPES = "\x1b]0;owned\x07\x1b[2J\x9b2J\r";
const question = calls("question", {
  questions: [{ question: "Which colour?", header: "Colour", options: [{ label: "Red", description: "Warm" }] }],
});

async function newest({ entrance }, { name }) {
  const { client } = openRemote(undefined, entrance.url, env);
  return (await client.sessions()).sessions.find(({ repository }) => repository.endsWith(`/${name}`)).id;
}

scenario("piped lines answer and prompt in turn, and the session becomes a transcript", options, async (scene) => {
  const { repo, issue, model, entrance, settle } = scene;
  model.script(runs(`touch a.txt # ${ESCAPES}`));
  await issue.comment("/agent add a file");
  await settle();
  const id = await newest(scene, repo);
  const page = `${entrance.url}/sessions/${id}?link=ignored`;
  const piped = (input) => countersign(["attach", page], { env, stdin: "pipe", input });

  const parked = await piped("");
  expect(parked.exitCode).toBe(3);
  expect(parked.stdout).toMatch(/> maintainer: add a file.*Ask \w{8}\n {2}│ touch a\.txt # ⟨U\+001B⟩/s);

  model.script(question, reports(`Add a file${ESCAPES}`), says("It is empty."));
  const { exitCode, stdout, stderr } = await piped("\uFEFFApprove \r\n\r\nBlue\r\nWhat is in it?\r\ndeny");
  expect(stdout).toMatch(
    /approve \(the operator\).*Which colour\?.*Add a file.*Pushed.*What is in it\?.*It is empty\./s,
  );
  expect(stdout.match(/It is empty\./g)).toHaveLength(1);
  expect(parked.stdout + stdout).not.toMatch(/[^\P{Cc}\n]/u);
  expect({ exitCode, stderr }).toEqual({ exitCode: 2, stderr: expect.stringContaining("No ask is waiting") });
  expect(model.requests[2].messages.findLast(({ role }) => role === "tool").text).toContain("Blue");
  expect(repo.paths("agent/issue-1")).toContain("a.txt");

  const transcript = await countersign(["transcript", id, "--server", `${entrance.url}/`], { env });
  expect(transcript.stdout).toMatch(/# Transcript of run.*touch a\.txt.*# Transcript of run.*It is empty/s);
  expect((await countersign(["attach", "--server", entrance.url], { env })).stdout).toContain(`${id}  `);

  for (const [session, token, message] of [
    [id, "another", /refused COUNTERSIGN_API_TOKEN/],
    ["missing", env.COUNTERSIGN_API_TOKEN, /has no session missing/],
  ]) {
    const remote = openRemote(session, entrance.url, { COUNTERSIGN_API_TOKEN: token });
    await expect(remote.client.session(session).catch((error) => explainRemote(remote, error))).rejects.toThrow(
      message,
    );
  }
});

const hasScript = /util-linux/.test(spawnSync("script", ["--version"], { encoding: "utf8" }).stdout ?? "");

describeWith("util-linux's script", hasScript, "on a terminal", () => {
  scenario("an answer counts only after its ask is shown, and Ctrl-C leaves the run alone", options, async (scene) => {
    const { repo, issue, model, entrance, data, settle, until } = scene;
    model.script(runs("touch a.txt"));
    await issue.comment("/agent add a file");
    await settle();
    const command = 'exec "$NODE" "$CLI" attach "$PAGE"';
    const PAGE = `${entrance.url}/sessions/${await newest(scene, repo)}`;
    const terminal = execa("script", ["-qec", command, join(data, "typescript")], {
      env: { ...env, SHELL: "/bin/sh", NODE: process.execPath, CLI, PAGE },
      reject: false,
    });
    onTestFinished(() => void terminal.kill());
    let screen = "";
    terminal.stdout.on("data", (chunk) => (screen += chunk));
    const type = (keys, expected) => {
      terminal.stdin.write(keys);
      return until(() => expected.test(screen));
    };

    await type("approve\r", /nothing was sent/);
    await until(() => screen.includes("Type approve"));
    await setTimeout(600);
    model.script(runs("touch b.txt"));
    await type("n\r", /deny \(the operator\).*touch b\.txt/s);
    await type("/stpo\r", /There is no \/stpo/);
    terminal.stdin.write("\x03");
    expect((await terminal).exitCode).toBe(0);

    const stopped = await countersign(["attach", PAGE], { env, stdin: "pipe", input: "/stop\n" });
    expect(stopped).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("Stopped by the operator.") });
  });
});

const [call, other, asked] = [
  { id: "aaaaaaaa", kind: "call" },
  { id: "bbbbbbbb", kind: "call" },
  { id: "cccccccc", kind: "question" },
];

test.each([
  ["stop using lodash", [], { kind: "prompt", intent: "task", text: "stop using lodash" }],
  ["/etc/hosts is wrong", [], { kind: "prompt", text: "/etc/hosts is wrong" }],
  ["yes", [], { kind: "prompt", text: "yes" }],
  ["always use tabs", [call], { kind: "prompt" }],
  ["/Plan a move", [], { kind: "prompt", intent: "plan", text: "a move" }],
  ["/agent undo", [], { kind: "revert" }],
  ["Y", [call], { ask: call.id, answer: { verdict: "approve" } }],
  ["/deny bbbbbbbb: too wide", [call, other], { ask: other.id, answer: { verdict: "deny", text: "too wide" } }],
  ["yes", [call, asked], { ask: asked.id, answer: { verdict: "reply", text: "yes" } }],
  ["plan B", [asked], { answer: { verdict: "reply", text: "plan B" } }],
])("%j is understood", async (line, asks, order) => {
  expect(await readOrder(line, asks)).toMatchObject(order);
});

test.each([
  ["approve", [call, other], /aaaaaaaa, bbbbbbbb/],
  ["approve bbbbbbbb", [call], /Add the id of one ask: aaaaaaaa/],
  ["/constructor", [], /There is no/],
])("%j is refused", async (line, asks, message) => {
  await expect(readOrder(line, asks)).rejects.toThrow(message);
});

test.each([
  [["Hel", "lo."], "Hello.\n"],
  [["Hel"], "Hello.\n"],
  [["lo."], "lo.\nHello.\n"],
])("a step of which %j streamed is shown whole", (deltas, expected) => {
  let shown = "";
  const view = new AttachedView(0, { write: (text) => (shown += text) });
  for (const text of deltas) view.stream({ type: "text", text });
  const usage = { input: 0, output: 0, reasoning: 0, cacheRead: 0, cacheWrite: 0 };
  view.add({ position: 1, type: "step", usage, parts: [{ type: "text", text: "Hello." }] });
  expect(shown).toBe(expected);
});

test("a server is named by its address, under any prefix", () => {
  expect(openRemote(" HTTPS://Example.com/agent/sessions/a-1/?link=x ", undefined, env)).toMatchObject({
    url: "https://example.com/agent",
    session: "a-1",
  });
  expect(() => openRemote("a-1", "example.com:3000", env)).toThrow("Set --server");
  expect(() => openRemote("a-1", "https://example.com", {})).toThrow("Set COUNTERSIGN_API_TOKEN");
});
