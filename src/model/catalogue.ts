import table from "./catalogue.tsv?raw";
import type { Price } from "./model.ts";

/** What the catalogue says of one model at one provider. It lists only models that are served and can call tools. */
export interface Listing {
  readonly name: string;
  readonly window: number;
  readonly maxOutput: number;
  /** Each applies to a prompt of more than `above` tokens. Empty when the price is unknown. */
  readonly prices: readonly (Price & { readonly above: number })[];
}

/** The providers that list their own models, under the names that others borrow. */
const MAKERS = ["anthropic", "openai", "google", "xai", "deepseek", "moonshotai", "zai", "minimax", "mistral"];

/** The rows are sorted, and only those that are asked for are parsed. */
function rowsFrom(start: string): Listing[] {
  const rows: Listing[] = [];
  for (let at = table.indexOf(`\n${start}`); at >= 0 && table.startsWith(start, at + 1); ) {
    const end = table.indexOf("\n", at + 1);
    const [, name = "", window, maxOutput, ...tiers] = table.slice(at + 1, end).split("\t");
    const prices = tiers.map((tier) => {
      const [above = 0, input = 0, output = 0, cacheRead, cacheWrite] = tier.split(" ").map(Number);
      return { above, input, output, cacheRead, cacheWrite };
    });
    rows.push({ name, window: Number(window), maxOutput: Number(maxOutput), prices });
    at = end;
  }
  return rows;
}

export function listings(provider: string): Listing[] {
  return rowsFrom(`${provider}\t`);
}

export function listing(provider: string, name: string): Listing | undefined {
  return rowsFrom(`${provider}\t${name}\t`)[0];
}

/** The limit to ask for. Some models may fill their window with one reply, and room is kept for whatever is asked. */
export function replyLimit({ window, maxOutput }: Listing): number {
  return Math.min(maxOutput, Math.ceil(window / 3));
}

/** The limit for a model that this very provider is known to serve. Another's may be too high for it. */
export function listedLimit(provider: string, name: string): number | undefined {
  const row = listing(provider, name);
  return row && replyLimit(row);
}

/** The same model at its maker, whatever a gateway or a cloud has put around its name. */
export function atMaker(name: string): Listing | undefined {
  const { bare } = lineageOf(name);
  return MAKERS.flatMap(listings).find((row) => lineageOf(row.name).bare === bare);
}

/** The newest model of the same family that is no newer than this one. A model may lack what its successors have. */
export function newestRelative(name: string): Listing | undefined {
  const { version, words } = lineageOf(name);
  // Other makers' names without a version are mostly those of small open models.
  if (version === undefined && words[0] !== "claude") return undefined;
  return relatives(name, MAKERS.flatMap(listings)).find(
    (row) => version === undefined || (lineageOf(row.name).version ?? 0) <= version,
  );
}

/** Those of the name's family. The most alike come first, then the newest, then the dearest, so that budgets hold. */
export function relatives(name: string, rows: readonly Listing[]): Listing[] {
  const { words } = lineageOf(name);
  return rows
    .map((row) => ({ row, ...lineageOf(row.name) }))
    .filter((other) => other.version !== undefined && other.words[0] === words[0])
    .map(({ row, version = 0, words: theirs }) => {
      const shared = theirs.filter((word) => words.includes(word)).length;
      return { row, version, shared, price: row.prices[0]?.output ?? 0, extra: Math.max(theirs.length, 2) };
    })
    .sort((a, b) => b.shared - a.shared || a.extra - b.extra || b.version - a.version || b.price - a.price)
    .map(({ row }) => row);
}

/** `us.anthropic.claude-sonnet-4-5-20250929-v1:0` is `claude-sonnet-4-5`, version 4.5 of claude and sonnet. */
function lineageOf(name: string): { bare: string; version?: number; words: string[] } {
  const bare = name
    .toLowerCase()
    .replace(/^.*\//, "")
    .replace(/^(?:[a-z-]+\.)+/, "")
    .replace(/(?:-\d{8}|-\d{4}-\d\d-\d\d)?(?:-v1|-v\d(?=:))?(?:[:@].*)?$/, "")
    .replaceAll(".", "-");
  const [, major, minor = 0] = /(?<!\d)(\d)(?:-(\d))?(?![\db])/.exec(bare) ?? [];
  return { bare, version: major ? Number(`${major}.${minor}`) : undefined, words: bare.match(/[a-z]{2,}/g) ?? [] };
}
