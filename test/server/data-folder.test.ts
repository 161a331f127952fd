import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { prepareDataFolder, whyNotPrivate } from "../../src/server/data-folder.ts";
import { tempFolder } from "../support/git.ts";

const modeOf = (path) => statSync(path).mode & 0o7777;

test("a new data folder is closed, and so is one that an earlier version left open", async () => {
  const data = join(tempFolder(), "data");
  await prepareDataFolder(data);
  expect(modeOf(data)).toBe(0o700);
  chmodSync(data, 0o755);
  await prepareDataFolder(data);
  expect(modeOf(data)).toBe(0o700);
});

test("a folder that is meant for everyone is refused, and left as it is", async () => {
  const shared = tempFolder();
  chmodSync(shared, 0o1777);
  await expect(prepareDataFolder(shared)).rejects.toThrow("Set COUNTERSIGN_DATA to a folder inside it");
  expect(modeOf(shared)).toBe(0o1777);
});

test("another user's folder serves only if it is closed to others", () => {
  const getuid = vi.spyOn(process, "getuid").mockReturnValue(1000);
  onTestFinished(() => getuid.mockRestore());
  expect(whyNotPrivate("/data", { uid: 0, mode: 0o2770 })).toBeUndefined();
  expect(whyNotPrivate("/data", { uid: 0, mode: 0o2775 })).toContain("Every user can open /data");
});
