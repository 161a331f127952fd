import { existsSync } from "node:fs";
import { open, readdir, rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import { drizzle } from "drizzle-orm/pglite";
import { migrate } from "drizzle-orm/pglite/migrator";
import { lockFolder } from "../session/folder-lock.ts";
import { isOutage } from "../session/outage.ts";
import { type Database, migrateWith } from "./database.ts";
import { resumeDeliveries } from "./deliveries.ts";
import { DiskReserve } from "./disk-reserve.ts";
import { DurablePGlite } from "./durable-pglite.ts";
import { endAllLeases } from "./leases.ts";

/** Opens the PGlite database in the data folder, for this process alone. */
export async function openEmbedded(data: string): Promise<Database & { readonly pglite: PGlite }> {
  const lock = await lockFolder(data);
  if (!lock) {
    throw new Error(
      `Another Countersign is using ${data}. Stop it, set COUNTERSIGN_DATA to another folder, ` +
        "or set DATABASE_URL and REDIS_URL to run several processes.",
    );
  }
  let pglite: PGlite | undefined;
  let reserve: DiskReserve | undefined;
  const close = async (): Promise<void> => {
    try {
      await pglite?.close();
    } finally {
      reserve?.close();
      reserve = undefined;
      await lock.release();
    }
  };
  const folder = join(data, "database");
  try {
    if (!existsSync(folder)) await create(folder);
    reserve = new DiskReserve(`${folder}.reserve`);
    pglite = await DurablePGlite.open(folder, reserve).catch((cause: Error) => {
      if (isOutage(cause))
        throw new Error(`The disk that holds ${folder} is full. Make room, and start again.`, { cause });
      throw new Error(`The database in ${folder} does not open. Restore it, or move it away to start afresh.`, {
        cause,
      });
    });
    const db = drizzle(pglite);
    await migrateWith(db, (config) => migrate(db, config));
    // The lock proves that whoever was at work here is gone.
    await endAllLeases(db);
    await resumeDeliveries(db);
    return { db, pglite, transaction: (work) => db.transaction(work), close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Creating takes seconds. Done under another name, a kill in the middle leaves nothing that looks like a database. */
async function create(folder: string): Promise<void> {
  const partial = `${folder}.partial`;
  await rm(partial, { recursive: true, force: true });
  await (await PGlite.create(partial)).close();
  for (const path of ["", ...(await readdir(partial, { recursive: true }))]) await sync(join(partial, path));
  await rename(partial, folder);
  await sync(dirname(folder));
}

async function sync(path: string): Promise<void> {
  const file = await open(path);
  await file.sync().finally(() => file.close());
}
