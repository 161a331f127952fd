import { randomBytes } from "node:crypto";
import fs, { cpSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { StoreFailure } from "../../src/session/store-failure.ts";
import { storeDelivery } from "../../src/store/deliveries.ts";
import { RESERVE_BYTES } from "../../src/store/disk-reserve.ts";
import { openEmbedded } from "../../src/store/embedded.ts";
import { embeddedStorage, repository, request } from "../queue/harness.ts";
import { describeWithSmallDisk, fill, smallDisk } from "../support/small-disk.ts";
import { openDatabase } from "./leased.ts";

test.runIf(process.platform === "linux")("a delivery's log record is synced before it counts as stored", async () => {
  const { db } = await openDatabase(await embeddedStorage());
  const onLog = [];
  for (const method of ["writeSync", "fdatasyncSync"]) {
    const original = fs[method];
    const spy = vi.spyOn(fs, method).mockImplementation((file, ...rest) => {
      if (readlinkSync(`/proc/self/fd/${file}`).includes("/pg_wal/")) onLog.push(method);
      return original(file, ...rest);
    });
    onTestFinished(() => spy.mockRestore());
  }
  await storeDelivery(db, "first", { kind: "request", repository, request: request("a") });
  expect(onLog.slice(-2)).toEqual(["writeSync", "fdatasyncSync"]);
});

test("a database that can no longer sync ends its process with the cause", async () => {
  const { COUNTERSIGN_DATA: data } = await embeddedStorage();
  const script = `
    import fs from "node:fs";
    import { openEmbedded } from "./src/store/embedded.ts";
    const { pglite } = await openEmbedded(process.argv[1]);
    fs.fdatasyncSync = () => { throw Object.assign(new Error(), { code: "EIO" }); };
    await pglite.exec("CREATE TABLE lost ()");`;
  const args = ["--import", "./bench/typescript.mjs", "--input-type=module", "--eval", script, data];
  const options = { reject: false, timeout: 100_000, killSignal: "SIGKILL" };
  const { exitCode, stderr } = await execa(process.execPath, args, options);
  expect(stderr).toMatch(/The database in .* has stopped: could not fsync .*I\/O error/);
  expect(exitCode).toBe(1);
});

describeWithSmallDisk("on a full disk", () => {
  test("the database goes on for a while, then refuses queries until there is room, and loses nothing", async () => {
    const data = smallDisk(160);
    cpSync((await embeddedStorage()).COUNTERSIGN_DATA, data, { recursive: true });
    let database = await openEmbedded(data);
    onTestFinished(() => database.close());
    await database.pglite.exec("CREATE TABLE noise (bytes bytea)");
    const insert = () => database.pglite.query("INSERT INTO noise VALUES ($1)", [randomBytes(2 ** 18)]);
    const reserve = () => statSync(join(data, "database.reserve")).size;
    while (reserve() < RESERVE_BYTES) await database.pglite.query("SELECT");

    const makeRoom = fill(data);
    let stored = 0;
    const refusal = await (async () => {
      for (; ; stored++) await insert();
    })().catch((error) => error);
    expect(refusal).toBeInstanceOf(StoreFailure);
    expect(refusal.message).toMatch(/The disk that holds .* is full/);
    // More than one file of the log.
    expect(stored * 2 ** 18).toBeGreaterThan(16 * 2 ** 20);

    makeRoom();
    await insert();
    await database.close();
    database = await openEmbedded(data);
    expect((await database.pglite.query("SELECT FROM noise")).rows).toHaveLength(stored + 1);
  });
});
