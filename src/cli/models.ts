import { type Listing, listings } from "../model/catalogue.ts";
import { findProvider, PROVIDERS } from "../model/providers/table.ts";
import { UsageError } from "./exit.ts";
import { endWithReader } from "./terminal.ts";

/** `countersign models`. It prints the catalogue, a model to a line, and asks no provider. */
export function models(name: string | undefined): void {
  const named = name === undefined ? undefined : findProvider(name.trim().replace(/\/$/, ""));
  if (name !== undefined && !named) {
    throw new UsageError(`Name one of these providers, or none: ${PROVIDERS.map(({ id }) => id).join(", ")}.`);
  }
  const rows = (named ? [named] : PROVIDERS).flatMap(({ id, suggested }) =>
    listings(id).map((row) => ({ id: `${id}/${row.name}`, facts: describe(row, row.name === suggested) })),
  );
  if (named && rows.length === 0) {
    console.error(`No models are listed for ${named.id}. Write ${named.id}/NAME, with any name that it serves.`);
    return;
  }
  const width = Math.max(...rows.map(({ id }) => id.length));
  endWithReader();
  console.log(rows.map(({ id, facts }) => `${id.padEnd(width)}  ${facts}`).join("\n"));
}

function describe({ window, maxOutput, prices: [price] }: Listing, suggested: boolean): string {
  const size = (tokens: number): string => `${Math.round(tokens / 1000)}k`.padStart(5);
  const cost = price ? `$${price.input} in, $${price.output} out` : "no known price";
  return `window ${size(window)}  reply ${size(maxOutput)}  ${cost}${suggested ? "  (suggested)" : ""}`;
}
