import { randomBytes } from "node:crypto";
import { homedir } from "node:os";
import { join } from "node:path";
import { operatorDefaults } from "../config/load.ts";
import { openModel as connectModel, modelSecrets } from "../model/providers.ts";
import { runLocally } from "../run/local.ts";
import { modelOpener } from "../run/models.ts";
import { selectEngine } from "../sandbox/engines.ts";
import { openFileJournal } from "../session/file-journal.ts";
import { Session } from "../session/session.ts";
import { createRedactor } from "../transcript/redact.ts";
import { answerParked, terminalAsker } from "./asks.ts";
import { openCheckout, requireAgent } from "./checkout.ts";
import { asUsageError, EXIT, exitCodeOf, UsageError } from "./exit.ts";
import { engineChoice } from "./operator.ts";
import { showProgress, summarise } from "./progress.ts";
import { interruption } from "./signals.ts";
import { printable } from "./terminal.ts";

export interface RunOptions {
  readonly dir: string;
  readonly agent?: string;
  readonly model?: string;
  readonly sandbox?: string;
  readonly onAsk?: "prompt" | "deny" | "park";
  readonly session?: string;
  readonly json?: boolean;
}

/** `countersign run`. The answer, or with `--json` the journal, goes to standard output; all else to standard error. */
export async function run(prompt: string, options: RunOptions, env: NodeJS.ProcessEnv): Promise<number> {
  if (prompt.trim() === "") throw new UsageError("The prompt is empty. Say what the agent should do.");
  const { folder, operator, config } = await openCheckout(options, env);
  requireAgent(config, options.agent, "primary");
  const engine = await selectEngine(engineChoice(options.sandbox, env), { image: config.image, env }).catch(
    asUsageError,
  );
  const openModel = modelOpener({
    config,
    // A model that was named on the command line is the operator's own choice.
    fallback: options.model ?? operatorDefaults(operator).model,
    open: (id, settings) => connectModel(id, { env, settings }),
    notice: async (text) => console.error(printable(text)),
  });

  const id = options.session ?? randomBytes(6).toString("hex");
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
    const parkedIn = session.run?.ended ? undefined : session.run?.prepared?.folder;
    if (parkedIn && parkedIn !== folder)
      throw new UsageError(`This session's run is in ${parkedIn}. Set --dir to that.`);
    const said = session.run?.parked ? await answerParked(session, prompt) : prompt;
    const outcome = await runLocally({
      session,
      folder,
      prompt: said,
      config,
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
    return exitCodeOf(outcome);
  } finally {
    over.abort();
    await journal.close();
  }
}

/** Outside the checkout, where the agent can neither read nor rewrite its own record. */
function sessionFolder(id: string, env: NodeJS.ProcessEnv): string {
  if (!/^\w[\w.-]{0,99}$/.test(id))
    throw new UsageError("A --session id is made of letters, digits, `.`, `_` and `-`.");
  const state = env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return join(env.COUNTERSIGN_DATA || join(state, "countersign"), "sessions", id);
}
