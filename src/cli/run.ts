import { randomBytes } from "node:crypto";
import { realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { folderFiles } from "../config/folder.ts";
import { loadConfig } from "../config/load.ts";
import { modelSecrets, openModel } from "../model/providers.ts";
import { runLocally } from "../run/local.ts";
import { selectEngine } from "../sandbox/engines.ts";
import { openFileJournal } from "../session/file-journal.ts";
import { Session } from "../session/session.ts";
import { createRedactor } from "../transcript/redact.ts";
import { answerParked, terminalAsker } from "./asks.ts";
import { asUsageError, EXIT, exitCodeOf, UsageError } from "./exit.ts";
import { engineChoice, readOperator } from "./operator.ts";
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
  if (options.agent && options.agent !== "build") throw new UsageError("Set --agent to build, the only agent.");
  const folder = await checkoutFolder(options.dir);
  const { config, warnings } = await loadConfig({
    operator: await readOperator(env),
    files: folderFiles(folder),
    overrides: { model: options.model },
  });
  for (const warning of warnings) console.error(printable(warning));
  if (!config.model) throw new UsageError("Name a model with --model or COUNTERSIGN_MODEL, as provider/model.");
  const [model, engine] = await Promise.all([
    openModel(config.model, { env }),
    selectEngine(engineChoice(options.sandbox, env), { image: config.image, env }).catch(asUsageError),
  ]);

  const id = options.session ?? randomBytes(6).toString("hex");
  const journal = await openFileJournal(sessionFolder(id, env));
  const over = new AbortController();
  const signal = AbortSignal.any([interruption(), over.signal]);
  try {
    const session = await Session.open(journal);
    if (options.json) {
      const redactor = createRedactor(modelSecrets(env));
      session.updates.on("entry", (entry) => console.log(JSON.stringify(redactor.entries([entry])[0])));
    } else {
      showProgress(session, process.stderr);
    }
    const asker = terminalAsker(session, options.onAsk ?? (process.stdin.isTTY ? "prompt" : "deny"), signal);
    const said = session.run?.parked ? await answerParked(session, prompt) : prompt;
    const outcome = await runLocally({
      session,
      folder,
      prompt: said,
      config,
      model,
      engine,
      asker,
      signal,
    });
    if (!outcome) {
      console.error(`Parked. Answer with: countersign run --session ${id} "approve" (or "always", or "deny: reason")`);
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

export async function checkoutFolder(dir: string): Promise<string> {
  const isFolder = (await stat(dir).catch(() => undefined))?.isDirectory();
  if (!isFolder) throw new UsageError(`There is no folder ${dir}. Set --dir to a checkout.`);
  return realpath(dir);
}

/** Outside the checkout, where the agent can neither read nor rewrite its own record. */
function sessionFolder(id: string, env: NodeJS.ProcessEnv): string {
  if (!/^\w[\w.-]{0,99}$/.test(id))
    throw new UsageError("A --session id is made of letters, digits, `.`, `_` and `-`.");
  const state = env.XDG_STATE_HOME || join(homedir(), ".local", "state");
  return join(env.COUNTERSIGN_DATA || join(state, "countersign"), "sessions", id);
}
