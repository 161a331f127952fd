import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { compileWildcard } from "../../src/permission/wildcard.ts";
import { gateChange } from "../../src/run/publish/gate.ts";
import { keepPatch } from "../../src/run/publish/patch.ts";
import { pushChange } from "../../src/run/publish/push.ts";
import { changeOf } from "../../src/run/publish/staged-change.ts";
import { openFileJournal } from "../../src/session/file-journal.ts";
import { Session } from "../../src/session/session.ts";
import { createRedactor } from "../../src/transcript/redact.ts";
import { served } from "../git/server.ts";
import { git, gitEnv, tempFolder } from "../support/git.ts";

const TOKEN = `ghp_${"a1B2".repeat(9)}`;
const OWN = "dummy-operator-secret";
const files = { a: "a\n", "deny/x": "x\n", "ask/x": "one\ntwo\n", fixture: `${TOKEN}\n`, "deny.txt": "d\n" };
const [denied, asked] = ["deny*", "ask/*"].map(compileWildcard);
const judge = ({ subject }) => ({ action: denied(subject) ? "deny" : asked(subject) ? "ask" : "allow" });

/** A run whose workspace a shell script has changed. */
async function changed(script, publish = { maxBytes: 10_000, maxFiles: 20 }) {
  const { remote, open } = await served(files);
  const mirror = await open();
  await mirror.fetch(["refs/heads/main"]);
  const options = { cwd: remote.folder, env: gitEnv, stdio: "pipe" };
  execFileSync("sh", ["-ec", `${script}\ngit add --all`], options);
  const tree = git(remote.folder, "write-tree");
  const from = git(remote.folder, "rev-parse", "HEAD^{tree}");

  const journal = await openFileJournal(tempFolder());
  onTestFinished(() => journal.close());
  const input = `${tree}\n^${from}\n`;
  await journal.putBlob("1.pack", execFileSync("git", ["pack-objects", "--revs", "--stdout"], { ...options, input }));
  const session = await Session.open(journal);
  await session.startRun({});
  await session.record(
    { type: "run.prepared", model: "m", engine: "none", start: { policy: remote.commit, commit: remote.commit } },
    { type: "checkpoint", tree: from },
    { type: "checkpoint", tree, pack: "1.pack" },
  );
  const { start } = session.run;
  const job = { session, start, mirror, folder: tempFolder(), config: { publish }, redactor: createRedactor([OWN]) };

  const asks = [];
  return {
    session,
    job,
    asks,
    /** Without an answer, nobody can be asked. Gives the reasons by path. */
    async gate(answer) {
      const ask = async (parts) => parts.map((part) => asks.push(part) && answer);
      await gateChange({ ...job, run: session.run }, { judge, ...(answer && { ask }) });
      const { withheld } = session.run.all("change.gated").at(-1);
      return Object.fromEntries(withheld.map(({ path, reason }) => [path, reason]));
    },
    async patched() {
      const { run } = session;
      await keepPatch({ ...job, run }, await changeOf({ ...job, run }), "Not pushed.");
      return run.patch?.changes.map(({ path }) => path) ?? [];
    },
    answered(verdict, shown, kind = "call") {
      const ask = { id: "0123abcd", digest: "0123abcd", occasion: "1", kind, items: [], shown };
      return session.record({ type: "ask.opened", ask }, { type: "ask.answered", ask: ask.id, verdict });
    },
  };
}

function diffTo(content, text, before = files["ask/x"]) {
  const hash = (input) => input && execFileSync("git", ["hash-object", "--stdin"], { input }).toString().trim();
  return { form: "diff", text, files: [{ path: "ask/x", from: hash(before), blob: hash(content) }] };
}

test.for([
  ["an edit", "echo y > deny/x; echo b > a", ["deny/x"], ["a"]],
  ["a deletion", "rm deny/x a", ["deny/x"], ["a"]],
  ["a move out", "mv deny/x x", ["deny/x"], ["x"]],
  ["a move in", "mv a deny/a", ["deny/a"], ["a"]],
  ["a mode", "chmod +x deny/x a", ["deny/x"], ["a"]],
  ["a link", "ln -s a deny/l; ln -s a l", ["deny/l"], ["l"]],
  [
    "a submodule",
    "for m in deny/m m; do git init -q $m; git -C $m commit -qm m --allow-empty; done",
    ["deny/m"],
    ["m"],
  ],
  ["a name that is not UTF-8", String.raw`n=$(printf '\377'); touch deny/$n $n`, ["deny/\ufffd"], ["\ufffd"]],
  ["a file in the place of a folder", "rm -r ask; echo > ask", ["ask/x"], []],
  ["a folder in the place of a file", "rm deny.txt; mkdir deny.txt; echo > deny.txt/y", ["deny.txt", "deny.txt/y"], []],
  ["an allowed swap", "rm a deny/x; mkdir a; echo > a/b", ["deny/x"], ["a", "a/b"]],
  ["a token", `echo ${TOKEN} >> a; echo > b`, ["a"], ["b"]],
  ["the operator's secret in a binary file", String.raw`printf '\0\377${OWN}' > b; echo > c`, ["b"], ["c"]],
  ["a secret as a name", `echo > ${OWN}`, [OWN], []],
  ["a secret as a link's target", `ln -s ${OWN} l`, ["l"], []],
  ["a second token beside a fixture", `echo ${TOKEN}x >> fixture`, ["fixture"], []],
  ["an old fixture", "echo more >> fixture", [], ["fixture"]],
  ["a moved fixture", "mv fixture moved", [], ["fixture", "moved"]],
  ["code about keys", "echo '-----BEGIN PRIVATE KEY-----$key-----END PRIVATE KEY-----' > a", [], ["a"]],
])("%s", async ([, script, withheld, patched]) => {
  const run = await changed(script);
  const reasons = await run.gate();
  expect(Object.keys(reasons).sort()).toEqual(withheld);
  expect(Object.values(reasons).join()).not.toMatch(new RegExp(`${TOKEN}|${OWN}`));
  expect(await run.patched()).toEqual(patched);
});

test("one ask shows all that is uncovered, whatever .gitattributes says, and is the same once answered", async () => {
  const run = await changed(String.raw`echo '* -diff' > .gitattributes; echo three >> ask/x
    printf '\0ab' > ask/bin; echo > 'ask/*'; ln -s x ask/link`);
  expect(await run.gate({ verdict: "deny", by: "maintainer", text: "not now" })).toMatchObject({
    "ask/x": "Denied by maintainer: not now",
  });
  const [{ needs, shown }] = run.asks;
  expect(needs.map(({ always }) => always)).toEqual([undefined, "ask/bin", "ask/link", "ask/x"]);
  expect(shown.text).toMatch(/new file mode 120000[\s\S]*\+three\nBinary file "ask\/bin": 3 bytes/);
  expect(shown.text).not.toMatch(/gitattributes/);

  await run.answered("approve", shown, "publish");
  expect(await run.gate({ verdict: "approve" })).toEqual({});
  expect(run.asks).toEqual([run.asks[0], run.asks[0]]);
});

test("the model hears an objection once for each tree, and nobody is asked while it stands", async () => {
  const run = await changed(`echo three >> ask/x; echo ${TOKEN} > ask/token`);
  const secret = { "ask/token": "It adds what looks like a secret, on line 1." };
  expect(await run.gate({ verdict: "approve" })).toEqual(secret);
  expect(run.session.run.gated).toBeUndefined();
  expect(await run.gate({ verdict: "approve" })).toEqual({ ...secret, "ask/x": expect.stringContaining("approval") });
  expect(run.session.run.all("message")).toHaveLength(1);
  expect([run.asks, await run.patched()]).toEqual([[], []]);
});

test("what a checkpoint left out is an objection", async () => {
  const run = await changed("echo b > a");
  const leftOut = [{ path: "build", reason: "It is too large." }];
  await run.session.record({ ...run.session.run.checkpoints.at(-1), position: run.session.position + 1, leftOut });
  expect([await run.gate(), await run.patched()]).toEqual([{ build: "It is too large." }, ["a"]]);
});

test("a denial is still the reason when nobody is asked any more", async () => {
  const run = await changed("printf 'one\\nTWO\\n' > ask/x");
  await run.answered("deny", diffTo("one\nTWO\n", ""), "publish");
  expect(await run.gate()).toEqual({ "ask/x": "Denied." });
});

test("a file whose own diff is too long to show is withheld", async () => {
  const run = await changed("yes long | head -20000 > ask/huge; echo > ask/a", { maxBytes: 1e6, maxFiles: 20 });
  expect(await run.gate({ verdict: "approve" })).toEqual({ "ask/huge": expect.stringMatching(/too long.*permission/) });
  expect(run.asks).toEqual([]);
});

test("a long diff is divided among few asks", async () => {
  const lines = { a: 6000, b: 6000, c: 3000, d: 3000 };
  const script = Object.entries(lines).map(([name, count]) => `yes ${name.repeat(4)} | head -${count} > ask/${name}`);
  const run = await changed(script.join("\n"), { maxBytes: 1e6, maxFiles: 20 });
  expect(await run.gate({ verdict: "approve" })).toEqual({});
  expect(run.asks.map(({ shown }) => shown.files.map(({ path }) => path).join())).toEqual([
    "ask/a,ask/c",
    "ask/b,ask/d",
  ]);
  expect(run.asks.map(({ shown }) => shown.text.match(/^\+\w{4}$/gm).length)).toEqual([9000, 9000]);
});

const edit = "printf 'one\\nTWO\\n' > ask/x";
const shownEdit = diffTo("one\nTWO\n", " one\n-two\n+TWO\n");

test.for([
  ["the content that was shown", edit, "approve", shownEdit, true],
  ["a deletion that was shown", "rm ask/x", "always", diffTo(undefined, "-one\n-two\n"), true],
  ["a denied edit", edit, "deny", shownEdit, false],
  ["a later change", `${edit}; echo more >> ask/x`, "approve", shownEdit, false],
  ["a later deletion", "rm ask/x", "approve", shownEdit, false],
  ["a later mode", `${edit}; chmod +x ask/x`, "approve", shownEdit, false],
  ["a link with the same blob", "ln -sf a ask/x", "approve", diffTo("a", "-one\n-two\n+a\n"), false],
  [
    "an earlier, unseen line",
    `${edit}; echo 3 >> ask/x`,
    "approve",
    diffTo("one\nTWO\n3\n", "-two\n+TWO\n", "one\ntwo\n3\n"),
    false,
  ],
  [
    "an earlier, unseen reordering",
    "printf 'TWO\\none\\n' > ask/x",
    "approve",
    diffTo("TWO\none\n", "-two\n+TWO\n", "two\none\n"),
    false,
  ],
])("an earlier answer and %s", async ([, script, verdict, shown, covers]) => {
  const run = await changed(script);
  await run.answered(verdict, shown);
  expect(await run.gate({ verdict: "expired" })).toEqual(covers ? {} : { "ask/x": expect.stringContaining("expired") });
});

test("an approval follows work that the next run inherits", async () => {
  const run = await changed(edit);
  await run.answered("approve", shownEdit);
  await run.session.startRun({ inherits: true });
  expect(await run.gate()).toEqual({});
});

test.for([
  [{ maxFiles: 2, maxBytes: 8 }, {}],
  [{ maxFiles: 1, maxBytes: 8 }, { ".": expect.stringContaining("publish.max_files") }],
  [{ maxFiles: 2, maxBytes: 7 }, { ".": expect.stringContaining("publish.max_mb") }],
])("two files of four bytes under %o", async ([limits, reasons]) => {
  const run = await changed("echo abc > b; echo abc > c", limits);
  expect(await run.gate()).toEqual(reasons);
});

test("objects that git refuses withhold everything", async () => {
  const run = await changed("echo b > a");
  await run.session.journal.putBlob("2.pack", Buffer.from("not a pack at all"));
  await run.session.record({ type: "checkpoint", tree: "1".repeat(40), pack: "2.pack" });
  expect(await run.gate()).toEqual({ ".": expect.stringContaining("Git refused") });
});

test.for([
  ["never sent", false],
  ["sent by a worker that died", true],
])("a part of a change that an older version %s is accounted for, and not pushed", async ([, sent]) => {
  const run = await changed("echo y > deny/x; echo b > a");
  await run.gate();
  const { job, session } = run;
  const change = await changeOf({ ...job, run: session.run });
  const tree = await change.stage.part(change, (path) => path === "a");
  const [parent, branch] = [job.start.commit, "agent/issue-1"];
  const author = { name: "bot", email: "bot@example.com", date: new Date(0) };
  const commit = await change.stage.commit({ tree, parents: [parent], message: "Change a", author });
  await session.record({ type: "commit.written", commit, tree, parent, branch, base: "main", changes: [] });
  if (sent) await change.stage.push(commit, branch);

  const config = { commit: { sign: false } };
  const obstacle = await pushChange({ ...job, config, run: session.run }, change, { message: "All", date: new Date() });
  expect([obstacle, session.run.pushed?.commit]).toEqual(
    sent ? [undefined, commit] : [expect.stringContaining("whole"), undefined],
  );
});
