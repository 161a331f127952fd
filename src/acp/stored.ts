import { existsSync } from "node:fs";
import { cp, readdir, realpath } from "node:fs/promises";
import { join } from "node:path";
import { RequestError, type SessionInfo } from "@agentclientprotocol/sdk/unstable";
import { sessionFolder, sessionsFolder } from "../cli/sessions.ts";
import { printable } from "../cli/terminal.ts";
import type { Entry } from "../session/events.ts";
import { openFileJournal, readFileJournal } from "../session/file-journal.ts";
import { titleOf } from "./content.ts";

const NOT_FOUND = -32002;

export async function createStored(id: string, env: NodeJS.ProcessEnv, entries: Entry[] = []): Promise<Entry[]> {
  const journal = await openFileJournal(sessionFolder(id, env));
  await journal.append(entries).finally(() => journal.close());
  return entries;
}

export async function readStored(id: string, env: NodeJS.ProcessEnv): Promise<Entry[]> {
  return readFileJournal(existing(id, env));
}

/** Copies the conversation and its checkpoints. A session that is at work is refused. */
export async function forkStored(from: string, to: string, env: NodeJS.ProcessEnv): Promise<Entry[]> {
  const source = existing(from, env);
  const journal = await openFileJournal(source);
  try {
    const entries = await createStored(to, env, await journal.read());
    await cp(join(source, "blobs"), join(sessionFolder(to, env), "blobs"), { recursive: true });
    return entries;
  } finally {
    await journal.close();
  }
}

/** The sessions that have had a prompt, newest first. A damaged one is named on standard error and left out. */
export async function listStored(cwd: string | null | undefined, env: NodeJS.ProcessEnv): Promise<SessionInfo[]> {
  const root = sessionsFolder(env);
  const wanted = cwd && (await realpath(cwd).catch(() => cwd));
  const found: (SessionInfo & { updatedAt: string })[] = [];
  for (const sessionId of existsSync(root) ? await readdir(root) : []) {
    const entries = await readFileJournal(join(root, sessionId)).catch((error: Error): Entry[] => {
      console.error(printable(error.message));
      return [];
    });
    const folder = entries.findLast((entry) => entry.type === "run.prepared")?.folder;
    const first = entries.find((entry) => entry.type === "message");
    const last = entries.at(-1);
    if (!folder || !first || !last || (wanted && folder !== wanted)) continue;
    found.push({ sessionId, cwd: cwd || folder, title: titleOf(first.asked ?? first.text), updatedAt: last.at });
  }
  return found.sort((a, b) => b.updatedAt.localeCompare(a.updatedAt));
}

function existing(id: string, env: NodeJS.ProcessEnv): string {
  const folder = sessionFolder(id, env);
  if (!existsSync(folder)) throw new RequestError(NOT_FOUND, `There is no session ${id}. Start a new one.`);
  return folder;
}
