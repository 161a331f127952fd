import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { calls, says } from "../../src/demo/model/steps.ts";
import { countersign, localSetting } from "./cli.ts";

export const REQUEST = "Read log.txt to its end,  twenty lines at a time.\nChange nothing: «naïve» <b> & all.";

const line = (number: number) => `entry ${number} of the log, with some words to give it length`;
export const LOG = Array.from({ length: 6_100 }, (_, index) => `${line(index + 1)}\n`).join("");

/** About 350 tokens, and different at each step. */
export const readsPage = (page: number) => calls("read", { filePath: "log.txt", offset: page * 20 + 1, limit: 20 });

export const isSummariser = (request) => request.toolNames.length === 0 && request.text.includes("<transcript>");

/** `run --json` on a model whose window the operator has stated, or not. */
export async function smallWindow({ window = undefined, provider = "openai-compatible", config = {}, files = {} }) {
  const { folder, data, model } = await localSetting({ "log.txt": LOG, ...files });
  const settings = model.settings(provider);
  const operator = join(data, "operator.yml");
  const env = {
    COUNTERSIGN_DATA: data,
    COUNTERSIGN_SANDBOX: "none",
    ...settings.env,
    COUNTERSIGN_MODEL: settings.model,
    COUNTERSIGN_CONFIG: operator,
  };
  const models = window ? { [env.COUNTERSIGN_MODEL]: { context_window: window } } : {};
  await writeFile(
    operator,
    JSON.stringify({ models, budget: { usd: 100, steps: 400, tokens: 100_000_000 }, ...config }),
  );
  model.window = window ?? Number.POSITIVE_INFINITY;

  const start = (prompt = REQUEST) => countersign(["run", "--json", "--session", "long", prompt], { env, cwd: folder });
  return {
    model,
    data,
    start,
    async run(prompt = REQUEST) {
      const { stdout, stderr, exitCode } = await start(prompt);
      if (!stdout) throw new Error(`The command exited with ${exitCode}: ${stderr}`);
      const entries = stdout.split("\n").map((entry) => JSON.parse(entry));
      const all = (type: string) => entries.filter((entry) => entry.type === type);
      return { stderr, entries, all, outcome: all("run.ended").at(-1)?.outcome };
    },
    /** The agent makes these moves and then reports. Summaries are numbered, unless `summariser` has a move. */
    play(moves, summariser = (_request, _number) => undefined) {
      const left = [...moves];
      let summaries = 0;
      model.always((request) => {
        if (!isSummariser(request)) return left.shift() ?? says("All read.");
        summaries += 1;
        return summariser(request, summaries) ?? says(`## Goal\nSummary number ${summaries}.`);
      });
    },
  };
}

export const pages = (count: number) => Array.from({ length: count }, (_, page) => readsPage(page));
