import { existsSync, statSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { modelSecrets } from "../../model/settings.ts";
import { serverSecrets } from "../../server/settings.ts";
import type { Entry } from "../../session/events.ts";
import { renderMarkdown } from "../../transcript/markdown/render.ts";
import { createRedactor } from "../../transcript/redact.ts";
import { UsageError } from "../exit.ts";
import { readOperator } from "../operator.ts";
import { explainRemote, isAddress, openRemote, type Remote } from "../remote.ts";
import { sessionsFolder } from "../sessions.ts";
import { endWithReader, printable } from "../terminal.ts";
import { readJournalFile } from "./journal-file.ts";

export interface TranscriptOptions {
  readonly server?: string;
  readonly run?: string;
  readonly format?: "markdown" | "html";
  readonly output?: string;
}

/** `countersign transcript`. */
export async function transcript(source: string, options: TranscriptOptions, env: NodeJS.ProcessEnv): Promise<void> {
  const { server, output, format = /\.html?$/i.test(output ?? "") ? "html" : "markdown" } = options;
  const operator = await readOperator(env);
  const redactor = createRedactor([...modelSecrets(env), ...serverSecrets(env), ...operator.secrets]);

  let entries: Entry[];
  if (server !== undefined || isAddress(source)) {
    const remote = openRemote(source, server, env);
    entries = await download(remote).catch((error: unknown) => explainRemote(remote, error));
  } else {
    const path = locate(source, env);
    if (output && isSameFile(path, output)) throw new UsageError("--output names the journal itself. Choose another.");
    entries = await readJournalFile(path, (text) => console.error(printable(text)));
  }

  const runs = chooseRuns(splitRuns(entries), options.run?.trim());
  const html = format === "html" ? await import("../../transcript/html/render.ts") : undefined;
  let text: string;
  try {
    const redacted = runs.map((run) => redactor.entries(run));
    text = html ? html.renderHtml(redacted.flat()) : redacted.map((run) => renderMarkdown(run)).join("\n---\n\n");
  } catch (cause) {
    const problem = `${source} has an entry that is not as Countersign wrote it (${(cause as Error).message}).`;
    throw new UsageError(redactor.text(problem), { cause });
  }

  if (output === undefined) {
    endWithReader();
    process.stdout.write(printable(text));
    return;
  }
  await writeFile(output, text).catch((cause: NodeJS.ErrnoException) => {
    throw new UsageError(`--output names ${output}, which cannot be written (${cause.code}).`, { cause });
  });
}

/** A file, or else a session's folder or the id of a local session. */
function locate(source: string, env: NodeJS.ProcessEnv): string {
  if (source === "-" || (existsSync(source) && !statSync(source).isDirectory())) return source;
  const local = sessionsFolder(env);
  const path = [source, join(local, source.trim())].map((folder) => join(folder, "journal.jsonl")).find(existsSync);
  if (path) return path;
  throw new UsageError(`${source} is neither a journal nor a session in ${local}. For a server's, add --server.`);
}

function isSameFile(...paths: [string, string]): boolean {
  const [one, other] = paths.map((path) => (existsSync(path) ? statSync(path, { bigint: true }) : undefined));
  return one !== undefined && one.dev === other?.dev && one.ino === other.ino;
}

/** The journal as far as it goes now. */
async function download({ client, session }: Remote): Promise<Entry[]> {
  if (!session) throw new UsageError("Name a session: its id, or the address of its page.");
  const { position } = await client.session(session);
  if (position === 0) throw new UsageError(`Nothing has happened in session ${session} yet.`);
  const entries: Entry[] = [];
  let retriedAt = -1;
  const onRetry = (cause: unknown): void => {
    if (retriedAt === entries.length) throw cause;
    retriedAt = entries.length;
  };
  for await (const entry of client.events(session, { onRetry })) {
    entries.push(entry);
    if (entry.position >= position) break;
  }
  return entries;
}

function splitRuns(entries: readonly Entry[]): Entry[][] {
  const runs: Entry[][] = [];
  for (const entry of entries) {
    if (entry.type === "run.started" || runs.length === 0) runs.push([]);
    runs.at(-1)?.push(entry);
  }
  // A `reset` or a notice may come before the first run.
  const started = runs.filter((run) => idOf(run) !== undefined);
  return started.length > 0 ? started : runs;
}

function chooseRuns(runs: Entry[][], wanted: string | undefined): Entry[][] {
  if (wanted === undefined) return runs;
  const run = wanted.toLowerCase() === "last" ? runs.at(-1) : runs.find((run) => idOf(run) === wanted);
  if (!run)
    throw new UsageError(`Set --run to one of ${["last", ...runs.flatMap((run) => idOf(run) ?? [])].join(", ")}.`);
  return [run];
}

function idOf([first]: readonly Entry[]): string | undefined {
  return first?.type === "run.started" ? first.run : undefined;
}
