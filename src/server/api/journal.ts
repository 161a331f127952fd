import { HTTPException } from "hono/http-exception";
import type { Entry } from "../../session/events.ts";
import { findListed, type Listed } from "../../store/directory.ts";
import type { ApiParts } from "./parts.ts";
import { ShownJournal } from "./shown-journal.ts";

const PAGE = 500;

/** The session, or a refusal. */
export async function requireSession({ database }: ApiParts, id: string): Promise<Listed> {
  const session = await findListed(database.db, id);
  if (!session) throw new HTTPException(404, { message: "There is no such session." });
  if (!session.masked)
    throw new HTTPException(503, { message: "A worker must upgrade this session first. Start one." });
  return session;
}

/** The journal as the operator may see it, up to the length that `session` was found with. */
export async function* shownEntries(parts: ApiParts, { id, length }: Listed, after = 0): AsyncGenerator<Entry> {
  const journal = new ShownJournal(parts, id, "operator");
  for (let position = after; position < length; position += PAGE) {
    yield* await journal.read(position, Math.min(PAGE, length - position));
  }
}

export async function shownJournal(parts: ApiParts, session: Listed): Promise<Entry[]> {
  const entries: Entry[] = [];
  for await (const entry of shownEntries(parts, session)) entries.push(entry);
  return entries;
}
