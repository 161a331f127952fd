import { statSync } from "node:fs";
import { expect, test } from "vitest";
import { compilePolicy } from "../../src/permission/policy.ts";
import { SandboxError } from "../../src/sandbox/sandbox.ts";
import { bash } from "../../src/tools/bash.ts";
import { ToolError } from "../../src/tools/tool.ts";
import { workspace } from "./workspace.ts";

test("a failing command completes, and the model sees its exit code", async () => {
  const { call } = workspace();
  expect(await call("bash", { command: "echo out; echo err >&2; exit 3", description: "Fail" })).toEqual({
    output: "out\nerr\n[Exit code 3]",
    metadata: { exitCode: 3 },
  });
  expect((await call("bash", { command: "true" })).output).toBe("[Exit code 0]");
});

test("runs in workdir", async () => {
  const { output, root } = workspace({ "src/a": "" });
  expect(await output("bash", { command: "pwd", workdir: "src" })).toBe(`${root}/src\n[Exit code 0]`);
  await expect(output("bash", { command: "pwd", workdir: "nowhere" })).rejects.toThrow(ToolError);
});

test("colours are left out", async () => {
  const command = String.raw`printf '\033[32m2 passed\033[0m'`;
  expect(await workspace().output("bash", { command })).toBe("2 passed\n[Exit code 0]");
});

test("a timeout says so", async () => {
  expect(await workspace().output("bash", { command: "sleep 100", timeout: 50 })).toMatch(/^\[Stopped after 50 ms/);
});

test("long output keeps its end, and the rest can be read without leaving the workspace", async () => {
  const { output, needs } = workspace();
  const shown = await output("bash", { command: "seq 5000" });
  expect(shown).toMatch(/\n5000\n\[Exit code 0\]$/);
  const [, filePath] = /grep on (\S+)/.exec(shown);
  expect(await output("read", { filePath, limit: 1 })).toMatch(/^1: 1\n/);
  expect(await needs("read", { filePath })).toEqual([expect.stringMatching(/^read /)]);
  expect((await needs("write", { filePath, content: "" }))[0]).toMatch(/^external_directory /);
});

test.each([20_000, 200_000])("%i bytes of output that are not UTF-8 keep their end and the exit code", async (size) => {
  const command = `head -c ${size} /dev/zero | tr '\\0' '\\351'; echo; echo failed; exit 3`;
  const shown = await workspace().output("bash", { command });
  expect(shown.slice(-23)).toBe("\uFFFD\uFFFD\nfailed\n[Exit code 3]");
  expect(statSync(/grep on (\S+)/.exec(shown)[1]).size).toBe(size + "\nfailed\n".length);
});

test("progress is streamed, and an abort or a lost sandbox is not the model's error", async () => {
  const stop = new AbortController();
  const reason = new Error("stopped");
  const running = workspace({}, { signal: stop.signal, progress: () => stop.abort(reason) });
  await expect(running.call("bash", { command: "echo started; sleep 100" })).rejects.toBe(reason);

  const closed = workspace();
  await closed.context.sandbox.close();
  await expect(closed.call("bash", { command: "true" })).rejects.toThrow(SandboxError);
});

test.each([
  ["echo a > x 2>> y < z", ["edit x", "edit y", "read z"]],
  ["echo a > /dev/null 2>&1 >&2", []],
  ["{ echo a; } &> src/../x", ["edit x"]],
  ["cd src && echo a > x", ["edit src/x"]],
  ["cd src; echo a > x", ["edit src/x"]],
  ["cd missing; echo a > x", ["edit missing/x", "edit x"]],
  ["false && cd src; echo a > x", ["edit src/x", "edit x"]],
  ["(cd src); sh -c 'cd src'; echo a > x", ["edit x"]],
  ["cd src | echo a > x", ["edit src/x", "edit x"]],
  ["echo a | tee -a x", ["edit x"]],
  ["head -n 5 .env; grep -A 2 key src/a", ["read .env", "read src/a"]],
  ["grep -r key src .", ["read src/"]],
  ["cat .env*", ["read .env*", "read .env"]],
  ["cat src/a/b", ["read src/a/b"]],
  ["rm -rf /usr/nothing/*.o src", ["external_directory /usr/nothing/*"]],
  ["cat $HOME/.netrc", ["external_directory ~/*", "read ~/.netrc"]],
  ['echo a > "$out"', ["edit $out"]],
  ['for f in src/*.ts b; do [ -f "$f" ] && head "$f"; done', ["read src/*.ts", "read b"]],
  ['for d in a b; do for n in x; do (cat $d/"$n"z); done; done', ["read a/xz", "read b/xz"]],
  ['out=log; quiet=/dev/null && echo "$(cat $out)" > "$out.txt" 2> $quiet', ["read log", "edit log.txt"]],
  ["git ls-files | xargs grep x", ["read the files of xargs grep x"]],
  ["find . -exec cat {} +", ["read the files of find . -exec cat {} +"]],
])("the files of %j", async (command, expected) => {
  const needs = await workspace({ "src/a": "" }).needs("bash", { command });
  expect(needs.filter((need) => !need.startsWith("bash "))).toEqual(expected);
});

test.each([
  ...['cat "$f"; f=a', 'f=a cat "$f"', 'false && f=a; cat "$f"', 'if b; then c; f=a; fi; cat "$f"', '(f=a); cat "$f"'],
  ...[
    'f=a | cat "$f"',
    'f=a && b & cat "$f"',
    'f=a; f=b; cat "$f"',
    'f+=a; cat "$f"',
    'f=$b; cat "$f"',
    "f='a b'; cat $f",
  ],
  ...['f=a; read "$n"; cat "$f"', 'f=a; . ./b; cat "$f"', 'f=a; $b; cat "$f"', 'f=a; printf -v "$n" b; cat "$f"'],
  ...['f=a; ((f++)); cat "$f"', "f=a.b; IFS=.; cat $f", `f=a; sh -c 'cat "$f"'`, 'f=; : "$\x7bf:=b}"; cat "$f"'],
  ...["for f in *.ts; do cat $f; done", 'for f in a $b; do cat "$f"; done', 'for f; do cat "$f"; done'],
  ...['for f in a; do :; done | cat "$f"', 'for f in a; do f=b; cat "$f"; done', 'select f in a; do cat "$f"; done'],
  ': <<E; f=a; :\n$(cat "$f")\nE',
])("the file of %j stays unknown", async (command) => {
  expect(await workspace().needs("bash", { command })).toContain("read $f");
});

test.each([
  ['echo > "$TMPDIR/x"; echo > "$(mktemp)"', "vendor/**", true, "allow"],
  ['echo > "$TMPDIR/x"', "vendor/**", false, "ask"],
  ['echo > "$f"', "/etc/*", true, "ask"],
  ['echo > "$d/a.lock"', "*.lock", true, "deny"],
  ['cat "$f"', "vendor/**", true, "ask"],
])("%j, with %j denied and the gate %s: %s", async (command, pattern, gated, expected) => {
  const rules = ["read", "edit"].map((permission) => ({ permission, pattern, action: "deny" }));
  const { judge } = compilePolicy({ rules, sandboxed: true, gated });
  const actions = (await bash.needs({ command }, workspace().context)).map((need) => judge(need).action);
  expect(["deny", "ask", "allow"].find((action) => actions.includes(action))).toBe(expected);
});

test("paths start from workdir, and a line past a limit is the model's to shorten", async () => {
  const { needs } = workspace({ "src/a": "" });
  expect(await needs("bash", { command: "cat a", workdir: "src" })).toEqual(["bash cat a", "read src/a"]);
  await expect(needs("bash", { command: "a".repeat(200_000) })).rejects.toThrow(ToolError);
});

test.each([
  ['echo a > "$tmp"; cat $f *.md', {}, "allow"],
  ['cat "$folder/.env"', {}, "ask"],
  ["cd .github && echo a > agent.yml", {}, "ask"],
  ["cat $f", { "secrets/**": "deny" }, "ask"],
  ["cat docs/$f", { "secrets/**": "deny" }, "ask"],
  ['cd "$d" && cat key', { key: "deny" }, "ask"],
  ["cat s*/key", { "secrets/**": "deny" }, "ask"],
  ["cat secrets/*", { "secrets/**": "deny" }, "deny"],
  ["cat *.md src/*", { "secrets/**": "deny" }, "allow"],
  ['for f in src/*.ts; do head "$f"; done', { "*.pem": "deny" }, "allow"],
  ['for f in a.ts key.pem; do head "$f"; done', { "*.pem": "deny" }, "deny"],
  ["ls | xargs grep key.pem", { "*.pem": "deny" }, "ask"],
  ["cat ~/.ssh/id", { "$HOME/.ssh/*": "deny" }, "deny"],
])("%j, with the read rules %j: %s", async (command, patterns, expected) => {
  const rules = Object.entries(patterns).map(([pattern, action]) => ({ permission: "read", pattern, action }));
  const { judge } = compilePolicy({ rules, sandboxed: true });
  const actions = (await bash.needs({ command }, workspace().context)).map((need) => judge(need).action);
  expect(["deny", "ask", "allow"].find((action) => actions.includes(action))).toBe(expected);
});
