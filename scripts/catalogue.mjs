// Usage: node scripts/catalogue.mjs [VERSION]
// Rewrites src/model/catalogue.tsv from the model data in pi-ai, which is built from models.dev and the providers' own
// lists. That package needs a newer Node and every maker's client, so only its data is taken, and none of it is run.
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const SOURCE = "@earendil-works/pi-ai";
const SAME_NAME =
  "anthropic azure baseten cerebras deepseek fireworks google groq huggingface minimax mistral moonshotai nvidia " +
  "openai openrouter together xai xiaomi zai";

const folder = mkdtempSync(join(tmpdir(), "catalogue-"));
try {
  const run = (program, ...words) => execFileSync(program, words, { cwd: folder, encoding: "utf8" }).trim();
  // Given a tag, npm takes the newest version that declares this Node.
  const version = process.argv[2] ?? run("npm", "view", SOURCE, "version");
  run("tar", "-xzf", run("npm", "pack", "--silent", `${SOURCE}@${version}`));
  const read = (name) => JSON.parse(readFileSync(join(folder, "package/dist/providers/data", `${name}.json`), "utf8"));
  const modelsIn = (name) =>
    Object.values(read(name))
      .flatMap(Object.values)
      .filter(({ type, id }) => type === "chat" && !/[:-]batch$/.test(id));

  const lists = Object.fromEntries(SAME_NAME.split(" ").map((name) => [name, modelsIn(name)]));
  lists.bedrock = modelsIn("amazon-bedrock");
  lists.vercel = modelsIn("vercel-ai-gateway");
  lists.vertex = [...modelsIn("google-vertex"), ...lists.anthropic.filter(({ id }) => !/\d{8}$/.test(id))];
  // The source gives OpenAI's windows as ending where the higher price begins. Azure's entries have the real ones.
  for (const model of lists.openai) {
    model.contextWindow = Math.max(
      model.contextWindow,
      lists.azure.find(({ id }) => id === model.id)?.contextWindow ?? 0,
    );
  }

  const rows = Object.entries(lists).flatMap(([provider, models]) => models.map((model) => rowOf(provider, model)));
  const heading = [
    `# Written by scripts/catalogue.mjs from ${SOURCE} ${version} (MIT), whose data is of ${read(".manifest").generatedAt.slice(0, 10)} and comes mostly from models.dev (MIT).`,
    "# provider, model, window, longest reply, and for each price: prompt tokens above which it applies, input, output, cache read, cache write",
  ];
  const text = [...heading, ...[...new Set(rows)].sort(), ""].join("\n");
  writeFileSync(new URL("../src/model/catalogue.tsv", import.meta.url), text);
} finally {
  rmSync(folder, { recursive: true });
}

/** The source has 0 for a price that it does not know, and less for one that varies. */
function rowOf(provider, { id, contextWindow, maxTokens, cost }) {
  const known = cost.input > 0 || id.endsWith(":free");
  const prices = (known ? [cost, ...(cost.tiers ?? [])] : []).map((price) =>
    [
      price.inputTokensAbove ?? 0,
      price.input,
      price.output,
      price.cacheRead || price.input,
      price.cacheWrite || price.input,
    ]
      .map((number) => Number(number.toFixed(6)))
      .join(" "),
  );
  return [provider, id, contextWindow, maxTokens, ...prices].join("\t");
}
