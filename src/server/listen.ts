import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import type { Hono } from "hono";
import { type Settings, SettingsError } from "./settings.ts";

/** GitHub has given up on a delivery by then. */
const DRAIN_MS = 10_000;

export interface Listener {
  readonly url: string;
  /** Lets the requests under way finish. */
  close(): Promise<void>;
}

export async function listen(routes: Hono, { host, port }: Pick<Settings, "host" | "port">): Promise<Listener> {
  const server = createServer(getRequestListener(routes.fetch, { overrideGlobalObjects: false }));
  await once(server.listen(port, host), "listening").catch((cause: NodeJS.ErrnoException) => {
    throw new SettingsError(`Cannot listen on ${host}, port ${port} (${cause.code}). Change PORT or HOST.`, { cause });
  });
  return {
    url: `http://${host.includes(":") ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`,
    async close() {
      // A connection that was busy when the server closed would otherwise be kept alive.
      const idle = setInterval(() => server.closeIdleConnections(), 50);
      const cutOff = setTimeout(() => server.closeAllConnections(), DRAIN_MS);
      await once(server.close(), "close");
      clearInterval(idle);
      clearTimeout(cutOff);
    },
  };
}
