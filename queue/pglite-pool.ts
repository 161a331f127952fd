import { EventEmitter } from "node:events";
import { type PGlite, types } from "@electric-sql/pglite";
import { DEFAULT_SCHEMA, type PgPool, type PgQueryResult } from "bullmq";

/** Dresses PGlite's one connection as the `pg.Pool` that BullMQ's Postgres backend expects. */
export async function pglitePool(pglite: PGlite): Promise<PgPool> {
  // BullMQ leaves its names unqualified. The store's all carry their schema.
  await pglite.exec(`SET search_path TO ${DEFAULT_SCHEMA}`);
  const options = { parsers: { [types.INT8]: (text: string) => text } };

  async function query<Row>(text: string, params?: readonly unknown[]): Promise<PgQueryResult<Row>> {
    // As in `pg`, only a text without parameters may hold several statements.
    const result = params?.length
      ? await pglite.query(text, [...params], options)
      : (await pglite.exec(text, options)).at(-1);
    const rows = (result?.rows ?? []) as Row[];
    return { rows, rowCount: result?.affectedRows || rows.length };
  }

  return Object.assign(new EventEmitter(), {
    query,
    async connect() {
      const client = new EventEmitter();
      const release = pglite.onNotification((channel, payload) => client.emit("notification", { channel, payload }));
      return Object.assign(client, { query, release });
    },
    async end() {},
  });
}
