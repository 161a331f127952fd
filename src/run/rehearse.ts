import { join } from "node:path";
import { openFileJournal } from "../session/file-journal.ts";
import { Session } from "../session/session.ts";
import type { FullCheck } from "./proof/compare.ts";
import { runChecks } from "./proof/run-checks.ts";
import type { CommandWatcher } from "./setup/commands.ts";
import { openWorkspace, type WorkspaceParts } from "./workspace.ts";

/** For building the image and starting the sandbox, beside the commands' own time. */
const GRACE_MS = 15 * 60_000;

export interface RehearsalOptions {
  /** An empty folder, which the caller removes. */
  readonly folder: string;
  readonly signal: AbortSignal;
  readonly watcher: CommandWatcher;
  onNote(text: string): void;
  /** Hears that it is getting something which the repository's readers cannot see. */
  onRestricted?(): void;
}

/** Builds the environment and runs its checks as a run would, but outside any thread and with no model. */
export async function rehearse(
  parts: Omit<WorkspaceParts, "session" | "run">,
  { folder, signal, watcher, onNote, onRestricted }: RehearsalOptions,
): Promise<FullCheck[]> {
  const journal = await openFileJournal(join(folder, "journal"));
  try {
    const session = await Session.open(journal);
    const run = await session.startRun({});
    session.updates.on("entry", (entry) => entry.type === "notice" && onNote(entry.text));
    session.updates.on("entry", (entry) => entry.type === "session.restricted" && onRestricted?.());
    const limitMs = Math.ceil(parts.config.budget.minutes * 60_000);
    return await checkWorkspace(
      { ...parts, session, run },
      { folder: join(folder, "workspace"), limitMs, signal, watcher },
    );
  } finally {
    await journal.close();
  }
}

/** Runs `setup`, `start` and `verify` on the run's commit, in a sandbox of their own, and journals none of them. */
export async function checkWorkspace(
  parts: WorkspaceParts,
  { limitMs, ...options }: Omit<RehearsalOptions, "onNote"> & { readonly limitMs: number },
): Promise<FullCheck[]> {
  const deadline = Date.now() + limitMs;
  const timeLeftMs = (): number => deadline - Date.now();
  const workspace = await openWorkspace(parts, { ...options, lifetimeMs: limitMs + GRACE_MS, timeLeftMs });
  return runChecks(workspace, parts.environment.verify).finally(workspace.close);
}
