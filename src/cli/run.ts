import { folderFiles } from "../config/files/folder.ts";
import { resolveEnvironment } from "../environment/resolve.ts";
import { modelSecrets } from "../model/providers.ts";
import { runLocally, unfinishedIn } from "../run/local.ts";
import { openFileJournal } from "../session/file-journal.ts";
import { Session } from "../session/session.ts";
import { stateFolder } from "../session/state-folder.ts";
import { createRedactor } from "../transcript/redact.ts";
import { answerParked, terminalAsker } from "./asks.ts";
import { EXIT, exitCodeOf, UsageError } from "./exit.ts";
import { openLocal } from "./local.ts";
import { showProgress, summarise } from "./progress.ts";
import { newSessionId, sessionFolder } from "./sessions.ts";
import { interruption } from "./signals.ts";
import { printable } from "./terminal.ts";

export interface RunOptions {
  readonly dir: string;
  readonly agent?: string;
  readonly model?: string;
  readonly sandbox?: string;
  readonly onAsk?: "prompt" | "deny" | "park";
  readonly session?: string;
  readonly setup?: boolean;
  readonly json?: boolean;
}

/** `countersign run`. The answer, or with `--json` the journal, goes to standard output; all else to standard error. */
export async function run(prompt: string, options: RunOptions, env: NodeJS.ProcessEnv): Promise<number> {
  if (prompt.trim() === "") throw new UsageError("The prompt is empty. Say what the agent should do.");
  const local = await openLocal(options, env);
  const { folder, config, engine } = local;
  const openModel = local.models(config, (text) => console.error(printable(text)));

  const id = options.session ?? newSessionId();
  const journal = await openFileJournal(sessionFolder(id, env));
  const over = new AbortController();
  const signal = AbortSignal.any([interruption(), over.signal]);
  try {
    const session = await Session.open(journal);
    if (options.json) {
      const redactor = createRedactor([...modelSecrets(env), ...config.secrets]);
      session.updates.on("entry", (entry) => console.log(JSON.stringify(redactor.entries([entry])[0])));
    } else {
      showProgress(session, process.stderr);
    }
    const asker = terminalAsker(session, options.onAsk ?? (process.stdin.isTTY ? "prompt" : "deny"), signal);
    const parkedIn = unfinishedIn(session);
    if (parkedIn && parkedIn !== folder)
      throw new UsageError(`This session's run is in ${parkedIn}. Set --dir to that.`);
    const said = session.run?.parked ? await answerParked(session, prompt) : prompt;
    const outcome = await runLocally({
      session,
      sessionId: id,
      data: stateFolder(env),
      folder,
      prompt: said,
      config,
      environment: options.setup ? await resolveEnvironment(config, folderFiles(folder)) : undefined,
      agent: options.agent,
      openModel,
      engine,
      asker,
      signal,
    });
    if (!outcome) {
      console.error(
        `Parked. Run it again with --session ${id} and, as the prompt, "approve", "always" or "deny: reason".`,
      );
      return EXIT.parked;
    }
    // On a terminal the answer has just streamed past.
    const shown = options.json || (process.stdout.isTTY && process.stderr.isTTY);
    if (outcome.kind === "finished" && !shown) console.log(printable(outcome.summary));
    if (session.run) console.error(summarise(session.run, id));
    return exitCodeOf(outcome.kind);
  } finally {
    over.abort();
    await journal.close();
  }
}
