import { mkdir, utimes, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { embeddedStorage } from "../queue/harness.ts";
import { emptyFolder } from "../support/sandbox.ts";
import { hasServers, serverBackends } from "../support/stores.ts";

/** The servers where there are some, since they are cheaper. */
export async function newStorage() {
  return hasServers ? { ...(await serverBackends()), COUNTERSIGN_DATA: emptyFolder() } : embeddedStorage();
}

export function daysAgo(days) {
  return new Date(Date.now() - days * 86_400_000);
}

export function age(path, days) {
  return utimes(path, daysAgo(days), daysAgo(days));
}

export async function plant(path, days = 0) {
  await mkdir(dirname(path), { recursive: true });
  await writeFile(path, "text");
  await age(path, days);
}
