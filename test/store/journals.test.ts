import { randomBytes } from "node:crypto";
import { cp, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { openFileJournal } from "../../src/session/file-journal.ts";
import { sqlSessions } from "../../src/store/sessions.ts";
import { describeOnBoth, repository, request } from "../queue/harness.ts";
import { hold, notice, openDatabase } from "./leased.ts";

/** `open` gives a new journal, and the way to give it up and open it again. */
function contract(open) {
  test("keeps any text and any bytes for its next holder, and refuses the last", async () => {
    const { journal, handOver } = await open();
    expect(await journal.read()).toEqual([]);
    const entries = ["nul \0", "lone \ud800", "lines \n\r\u2028", "\\u0000 😀", "x".repeat(2e6)].map((text, index) =>
      notice(index + 1, text),
    );
    const bytes = randomBytes(300_000);
    await journal.append(entries.slice(0, 1));
    await journal.append([]);
    await journal.append(entries.slice(1));
    await journal.putBlob("a-1.pack", bytes);
    await journal.putBlob("a-1.pack", bytes);
    await journal.putBlob("empty", new Uint8Array());

    const next = await handOver();
    await expect(journal.append([notice(6)])).rejects.toThrow(/closed|no longer holds/);
    await expect(journal.putBlob("late", bytes)).rejects.toThrow(/closed|no longer holds/);
    expect(await next.read()).toEqual(entries);
    expect(bytes.equals(await next.getBlob("a-1.pack"))).toBe(true);
    expect(await next.getBlob("empty")).toHaveLength(0);
    await expect(next.getBlob("late")).rejects.toThrow("no blob named late");
  });

  test("gives a large blob back whole, also after a shorter one has taken its name", async () => {
    const { journal } = await open();
    for (const size of [3_000_000, 2 ** 19, 5]) {
      const bytes = randomBytes(size);
      await journal.putBlob("large.pack", bytes);
      expect(bytes.equals(await journal.getBlob("large.pack"))).toBe(true);
    }
  });

  test("stores nothing of an append that leaves a gap or repeats, and refuses names that are paths", async () => {
    const { journal } = await open();
    await journal.append([notice(1)]);
    await expect(journal.append([notice(2), notice(4)])).rejects.toThrow("is 3, not 4");
    await expect(journal.append([notice(1)])).rejects.toThrow("is 2, not 1");
    await journal.append([notice(2)]);
    expect(await journal.read()).toEqual([notice(1), notice(2)]);
    for (const name of ["", "..", "../journal.jsonl", "a b"]) {
      await expect(journal.putBlob(name, new Uint8Array(1))).rejects.toThrow("cannot name a blob");
      await expect(journal.getBlob(name)).rejects.toThrow("cannot name a blob");
    }
  });
}

describeOnBoth("the SQL journal", (storage) =>
  contract(async () => {
    const database = await openDatabase(await storage());
    await sqlSessions(database, () => {}).post(repository, request("a"));
    const lease = await hold(database);
    return { journal: lease.journal, handOver: () => lease.release().then(async () => (await hold(database)).journal) };
  }),
);

describe("the file journal", () => {
  async function newFolder(content) {
    const folder = await mkdtemp(join(tmpdir(), `journal-${"long-".repeat(25)}`));
    onTestFinished(() => rm(folder, { recursive: true }));
    if (content) await writeFile(join(folder, "journal.jsonl"), content);
    return folder;
  }
  async function open(folder) {
    const journal = await openFileJournal(folder);
    onTestFinished(() => journal.close());
    return journal;
  }
  const line = (entry) => `${JSON.stringify(entry)}\n`;

  contract(async () => {
    const folder = await newFolder();
    const journal = await open(folder);
    return { journal, handOver: () => journal.close().then(() => open(folder)) };
  });

  test("has one writer", async () => {
    const folder = await newFolder();
    await open(folder);
    await expect(open(folder)).rejects.toThrow("is in use");
    await expect(open(folder)).rejects.toThrow("is in use");
  });

  test("drops the last append whole, wherever it was torn", async () => {
    const folder = await newFolder();
    const path = join(folder, "journal.jsonl");
    const writer = await open(folder);
    await writer.append([notice(1)]);
    await writer.append([notice(2, "é😀"), notice(3)]);
    await writer.close();
    const bytes = await readFile(path);
    for (let cut = line(notice(1)).length; cut < bytes.length - 1; cut++) {
      await writeFile(path, bytes.subarray(0, cut));
      const journal = await open(folder);
      await journal.append([notice(2, "again")]);
      expect(await journal.read()).toEqual([notice(1), notice(2, "again")]);
      await journal.close();
    }
  });

  test("reads a file that an editor saved", async () => {
    const journal = await open(await newFolder(`\ufeff${line(notice(1)).trim()}\r\n\r\n${line(notice(2)).trim()}`));
    await journal.append([notice(3)]);
    expect(await journal.read()).toEqual([notice(1), notice(2), notice(3)]);
  });

  test.each([
    ["broken JSON", `{"v":1,\n${line(notice(3))}`, "damaged at entry 2"],
    ["a missing entry", line(notice(3)), "damaged at entry 2"],
    ["something else", "null\n", "damaged at entry 2"],
    ["a newer format", line({ ...notice(2), v: 2 }), "Upgrade Countersign"],
  ])("refuses %s and leaves the file alone", async (_, rest, message) => {
    const content = line(notice(1)) + rest;
    const folder = await newFolder(content);
    await expect(open(folder)).rejects.toThrow(message);
    await expect(open(folder)).rejects.toThrow(message);
    expect(await readFile(join(folder, "journal.jsonl"), "utf8")).toBe(content);
  });

  test("reads format 1", async () => {
    const folder = await newFolder();
    await cp("test/fixtures/journal-v1", folder, { recursive: true });
    const journal = await open(folder);
    expect((await journal.read()).map((entry) => entry.type)).toEqual(["run.started", "message", "checkpoint"]);
    expect(String(await journal.getBlob("1.pack"))).toBe("PACK");
  });
});
