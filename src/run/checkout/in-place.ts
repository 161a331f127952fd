import type { Files } from "../../config/config.ts";
import type { Policy } from "../../permission/rule.ts";
import type { Engine } from "../../sandbox/sandbox.ts";
import type { Run } from "../../session/run.ts";
import type { Session } from "../../session/session.ts";
import { notice } from "../prepare.ts";
import { Backups } from "./backups.ts";
import { readable } from "./files.ts";
import { guardCheckout } from "./guard.ts";
import { type Pause, startRecording } from "./record.ts";

const MAX_NAMED = 10;
/** The clock that stamps files lags, so a call that follows an approval can seem to come before it. */
const CLOCK_LAG_MS = 50;

interface Parts {
  readonly session: Session;
  readonly sessionId: string;
  readonly run: Run;
  readonly folder: string;
  readonly data: string;
  readonly engine: Engine;
  readonly policy: Policy;
}

/** A person's checkout, made ready for a run that works on it in place. */
export interface InPlace {
  readonly engine: Engine;
  readonly files: Files;
  /** What every agent's rules are tightened by. */
  readonly guards: Policy;
  /** What the model must know of it. */
  readonly briefing: string;
  /** Records what the run has changed. Its sandboxes must be gone. */
  close(): Promise<void>;
}

export async function openInPlace(parts: Parts): Promise<InPlace> {
  const { session, sessionId, run, folder: root, data, engine, policy } = parts;
  const backups = new Backups(root, data);
  const recording = await startRecording(backups, { session: sessionId, run: run.id });
  const close = (): Promise<void> =>
    recording
      .end(pausesOf(run))
      .catch((error) => notice(parts, `What this run changed could not be recorded for undo yet: ${error.message}`));
  try {
    const previous = (await backups.list()).findLast((each) => each.session === sessionId);
    const sandboxed = engine.name !== "none";
    const guard = await guardCheckout({ root, data, sandboxed, policy, session });
    // The copy is made beside the sandbox's start and the first request to the model.
    const copied = recording.begin(guard, !sandboxed);
    copied.catch(() => {});

    const fixed = sentence("Too large to copy for undo, and so read-only", guard.protectedPaths.map(readable));
    const exposed = sentence("Too large to copy, so undo cannot bring these back", guard.exposed.map(readable));
    for (const text of [...fixed, ...exposed]) await notice(parts, text);
    const facts = [
      ...(previous?.undone
        ? ["The user has undone the changes of your last run. Read files again before you edit."]
        : []),
      ...fixed,
      ...sentence("The credentials in these are hidden until reading the file is approved", guard.hidden),
    ];
    const briefing = facts.map((fact) => `\n\n[${fact}]`).join("");
    return {
      engine: guard.apply(engine, recording.scratch, copied),
      files: guard.files,
      guards: guard.policy,
      briefing,
      close,
    };
  } catch (error) {
    await close();
    throw error;
  }
}

function sentence(words: string, paths: readonly string[]): string[] {
  const more = paths.length > MAX_NAMED ? ` and ${paths.length - MAX_NAMED} more` : "";
  const names = paths.slice(0, MAX_NAMED).map((path) => JSON.stringify(path));
  return paths.length > 0 ? [`${words}: ${names.join(", ")}${more}.`] : [];
}

/** A person may work on in the checkout while an ask waits, unless another call is under way meanwhile. */
function pausesOf(run: Run): Pause[] {
  const pauses: Pause[] = [];
  const [waiting, running] = [new Set<string>(), new Set<string>()];
  let fromMs: number | undefined;
  for (const entry of run.entries) {
    if (entry.type === "ask.opened") waiting.add(entry.ask.id);
    else if (entry.type === "ask.answered") waiting.delete(entry.ask);
    else if (entry.type === "call.started" && entry.writes) running.add(`${entry.child} ${entry.call}`);
    else if (entry.type === "call.finished") running.delete(`${entry.child} ${entry.call}`);
    const idle = waiting.size > 0 && running.size === 0;
    if (!idle && fromMs) pauses.push({ fromMs, toMs: Date.parse(entry.at) - CLOCK_LAG_MS });
    fromMs = idle ? (fromMs ?? Date.parse(entry.at) + 1) : undefined;
  }
  return fromMs ? [...pauses, { fromMs, toMs: Number.POSITIVE_INFINITY }] : pauses;
}
