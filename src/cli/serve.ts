import { once } from "node:events";
import { startServer } from "../server/server.ts";
import type { ServerRole } from "../server/settings.ts";
import { WIND_UP_SECONDS } from "../store/leases.ts";
import { loadEnvFile } from "./env-file.ts";
import { EXIT } from "./exit.ts";
import { interruption } from "./signals.ts";

/** `countersign serve`. Registration saves the App's credentials in `.env`; the real environment wins over it. */
export async function serve(role: ServerRole): Promise<number> {
  loadEnvFile(process.env);
  const stop = interruption();
  const server = await startServer(process.env, role);
  console.error(`Countersign is listening on ${server.url}`);
  if (server.registration) console.error(`It has no App credentials yet. Register the App at ${server.registration}`);
  if (!stop.aborted) await once(stop, "abort");
  console.error("Countersign is stopping. A second signal ends it at once.");
  await server.drain();
  // A database that does not answer must not keep the process. Its leases then expire.
  setTimeout(() => process.exit(EXIT.failed), (WIND_UP_SECONDS + 5) * 1000).unref();
  await server.close();
  return EXIT.finished;
}
