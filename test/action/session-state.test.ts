import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { StateError } from "../../action/ports.ts";
import { blankManifest, MAX_STORED_BYTES, Vault } from "../../action/session/vault.ts";
import { openMirror } from "../../src/git/mirror.ts";
import { git, tempFolder } from "../support/git.ts";
import { runs, tasks, useJobs } from "./session-support.ts";

const project = await useJobs();
const REF = "refs/agent/sessions/1";

async function openVault(url, token, secret, repository) {
  const folder = tempFolder();
  const mirror = await openMirror({ folder: join(folder, "mirror"), url, token: async () => token, env: process.env });
  return new Vault(await mirror.shelf(join(folder, "shelf")), secret, repository);
}

/** The bytes as text, with whatever can be inflated from any offset. */
function withInflated(bytes) {
  const inflated = [...bytes.keys()].map((offset) => {
    try {
      return inflateRawSync(bytes.subarray(offset)).toString("latin1");
    } catch {
      return "";
    }
  });
  return [bytes.toString("latin1"), ...inflated].join("\n");
}

/** Leaves a change that `retry` could take over. */
function changes(bytes) {
  return runs(async (session, { journal }) => {
    await journal.putBlob("change.pack", bytes);
    await session.record(
      { type: "checkpoint", tree: "before", after: 0 },
      { type: "checkpoint", tree: "after", after: 0, pack: "change.pack" },
      { type: "run.ended", outcome: { kind: "failed", reason: "It broke." } },
    );
  });
}

/** An issue with a stored session, and the means to rewrite that as someone with push access could. */
async function stored(bytes = Buffer.from("confidential change")) {
  const place = project();
  const { repo, job, say, raw, bare, hub } = place;
  const issue = repo.createIssue();
  await job(say(issue, "/agent confidential task"), { attend: changes(bytes) });
  const manifest = raw(["cat-file", "blob", `${REF}:parcel`]);
  const pieces = git(bare, "rev-parse", `${REF}^@`).split("\n");
  function parcel(content, holds) {
    const blob = raw(["hash-object", "-w", "--stdin"], content).toString().trim();
    const tree = raw(["mktree"], `100644 blob ${blob}\tparcel\n`).toString().trim();
    return git(bare, "commit-tree", tree, "-m", "", ...holds.flatMap((each) => ["-p", each]));
  }
  const point = (commit) => git(bare, "update-ref", REF, commit);
  const rewrite = (content, holds = pieces) => point(parcel(content, holds));
  const vault = (id = repo.id) => openVault(repo.cloneUrl, hub.mintToken(), "a dummy passphrase", id);
  async function resave(change, id) {
    const reader = await vault();
    const from = await reader.shelf.fetch(REF);
    const writer = id ? await vault(id) : reader;
    const to = await writer.putManifest(await change(await reader.readManifest(from, 1), writer));
    await writer.shelf.swap([{ ref: REF, from, to }]);
  }
  return { ...place, issue, manifest, pieces, parcel, point, rewrite, resave };
}

describe("what is stored", () => {
  test("no object on the remote holds plain text, compressed or not", async () => {
    const { raw } = await stored();
    const everything = withInflated(raw(["cat-file", "--batch-all-objects", "--batch"]));
    expect(withInflated(Buffer.concat([Buffer.from("..."), deflateRawSync("confidential")]))).toContain("confidential");
    expect(everything).toContain('{"version":1,"session":');
    expect(everything).not.toMatch(/confidential|change\.pack|run\.started|passphrase/);
  });

  test("a blob is sent once, comes back whole, and goes when no run can use it", async () => {
    const bytes = randomBytes(200_000);
    const { job, say, issue, bare, raw } = await stored(bytes);
    // Each push now stays a pack of its own, which shows how much was sent.
    git(bare, "config", "receive.unpackLimit", "1");
    const restored = [];
    const attend = async (lease) => {
      restored.push(Buffer.from(await lease.journal.getBlob("change.pack")).equals(bytes));
      await lease.inbox.settle((await lease.inbox.pending())[0].key);
      return {};
    };
    const commits = () => git(bare, "rev-list", "--count", REF);
    const before = commits();
    await job(say(issue, "/agent undo"), { attend });
    expect(restored).toEqual([true]);
    expect(commits()).toBe(before);
    expect(Number(/size-pack: (\d+)/.exec(git(bare, "count-objects", "-v"))[1])).toBeLessThan(50);

    const reachable = () => raw(["pack-objects", "--revs", "--stdout", "-q"], `${REF}\n`).length;
    expect(reachable()).toBeGreaterThan(bytes.length);
    await job(say(issue, "/agent something else"));
    expect(reachable()).toBeLessThan(10_000);
  });

  test("blobs past the limit are refused", async () => {
    const { job, say, issue, resave } = await stored();
    await resave((manifest) => {
      const [[name, piece]] = manifest.blobs;
      return { ...manifest, blobs: [[name, { ...piece, bytes: MAX_STORED_BYTES }]] };
    });
    const attend = ({ journal }) => journal.putBlob("more.pack", Buffer.from("more"));
    await expect(job(say(issue, "/agent retry"), { attend })).rejects.toThrow("more than 64 MB to store");
  });

  test("version 1 can be read", async () => {
    const fixture = (name) => fileURLToPath(new URL(`../fixtures/action-state-v1/${name}`, import.meta.url));
    const vault = await openVault(fixture("state.bundle"), "", "a dummy passphrase", 1000);
    const manifest = await vault.readManifest(await vault.shelf.fetch(REF), 1);
    const [[name, piece]] = manifest.blobs;
    expect({
      threads: manifest.threads,
      held: manifest.held,
      inbox: manifest.inbox,
      entries: await vault.readEntries(manifest),
      blobs: { [name]: (await vault.readBlob(manifest.session, name, piece)).toString() },
    }).toEqual(JSON.parse(readFileSync(fixture("contents.json"), "utf8")));
  });
});

describe("state that cannot be used", () => {
  const flipped = (bytes) => Buffer.concat([bytes.subarray(0, -20), Buffer.of(bytes.at(-20) ^ 1), bytes.subarray(-19)]);
  const reworded = (bytes, from, to) => Buffer.from(bytes.toString("latin1").replace(from, to), "latin1");

  test.each([
    ["a flipped bit", "damaged, or was altered", (s) => s.rewrite(flipped(s.manifest))],
    ["a cut end", "damaged, or was altered", (s) => s.rewrite(s.manifest.subarray(0, s.manifest.indexOf("\n") + 4))],
    ["an ordinary commit", "not Countersign's", (s) => s.point("main")],
    ["a newer format", "newer Countersign", (s) => s.rewrite(reworded(s.manifest, '"version":1', '"version":2'))],
    ["a dropped journal", "a part of it is missing", (s) => s.rewrite(s.manifest, s.pieces.slice(1))],
    ["a swapped blob", "a part of it is missing", (s) => s.rewrite(s.manifest, [s.pieces[0], s.parcel("other", [])])],
    ["another thread's", "belongs to another thread", (s) => s.resave((manifest) => ({ ...manifest, threads: [2] }))],
    ["another repository's", "in another repository", (s) => s.resave(() => blankManifest([1]), 7)],
    [
      "a newer journal",
      "newer Countersign",
      (s) =>
        s.resave(async (manifest, vault) => ({
          ...manifest,
          journal: await vault.putEntries(manifest.session, [{ v: 2, position: 1, type: "notice" }], undefined),
        })),
    ],
    [
      "a journal past the limit",
      "more than 64 MB",
      (s) => s.resave((manifest) => ({ ...manifest, journal: { ...manifest.journal, bytes: MAX_STORED_BYTES + 1 } })),
    ],
  ])("%s is refused, and left as it is", async (_, message, spoil) => {
    const state = await stored();
    const { job, say, issue, tip } = state;
    await spoil(state);
    const spoiled = tip(issue);
    const error = await job(say(issue, "/agent more")).catch((error) => error);
    expect(error).toBeInstanceOf(StateError);
    expect(error.message).toContain(message);
    expect(error.message).toContain("`/agent reset`");
    expect(tip(issue)).toBe(spoiled);
  });

  test("under another key, only a writer's reset starts the thread afresh", async () => {
    const { job, say, issue, client } = await stored();
    const secret = "another dummy passphrase";
    await expect(job(say(issue, "/agent more"), { secret })).rejects.toThrow("another key");
    await expect(job(say(issue, "/agent reset", { by: "reader" }), { secret })).rejects.toThrow("another key");
    await client().ensureComment({ thread: issue.number }, { key: "reply-1", body: "The state cannot be used." });
    await job(say(issue, "/agent reset"), { secret });
    expect(tasks(await job(say(issue, "/agent afresh"), { secret }))).toEqual(["afresh"]);
  });
});
