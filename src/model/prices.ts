import { createRequire } from "node:module";
import type { calcPrice, PriceCalculationResult, Usage as PricedUsage } from "@pydantic/genai-prices";
import type { Usage } from "../session/messages.ts";
import { atMaker, type Listing, listing, newestRelative } from "./catalogue.ts";
import type { Connection } from "./connection.ts";
import type { Price } from "./model.ts";

/** What is published about one model. */
export interface Facts {
  contextWindow(): number | undefined;
  /** In US dollars. */
  cost(usage: Usage): number | undefined;
}

/**
 * The catalogue has what providers serve today. The price list also has older models and more sellers, but is slow to
 * load, so it is read only for what the catalogue lacks.
 */
export function factsOf(provider: string, name: string, seller: Connection["seller"]): Facts {
  const sources = [
    once(() => fromCatalogue(listing(provider, name))),
    once(() => fromPriceList(name, seller)),
    once(() => fromCatalogue(atMaker(name))),
    once(() => fromPriceList(name)),
    once(() => fromCatalogue(newestRelative(name))),
  ];
  function first(read: (facts: Facts) => number | undefined): number | undefined {
    for (const source of sources) {
      const facts = source();
      const value = facts && read(facts);
      if (value !== undefined) return value;
    }
    return undefined;
  }
  return {
    contextWindow: () => first((facts) => facts.contextWindow()),
    cost: (usage) => first((facts) => facts.cost(usage)),
  };
}

export function promptTokens({ input, cacheRead, cacheWrite }: Usage): number {
  return input + cacheRead + cacheWrite;
}

export function costAt({ input, output, cacheRead = input, cacheWrite = input }: Price, usage: Usage): number {
  const cached = usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
  return (usage.input * input + cached + (usage.output + usage.reasoning) * output) / 1e6;
}

function fromCatalogue(row: Listing | undefined): Facts | undefined {
  if (!row) return undefined;
  return {
    contextWindow: () => row.window,
    cost(usage) {
      const price = row.prices.findLast(({ above }) => promptTokens(usage) > above);
      return price && costAt(price, usage);
    },
  };
}

function fromPriceList(name: string, seller?: Connection["seller"]): Facts | undefined {
  const prices: { calcPrice: typeof calcPrice } = createRequire(import.meta.url)("@pydantic/genai-prices");
  const lookUp = (usage: PricedUsage): PriceCalculationResult => prices.calcPrice(usage, name, seller);
  const found = lookUp({});
  if (!found) return undefined;
  return {
    contextWindow: () => found.model.context_window,
    cost: (usage) =>
      lookUp({
        input_tokens: promptTokens(usage),
        cache_read_tokens: usage.cacheRead,
        cache_write_tokens: usage.cacheWrite,
        output_tokens: usage.output + usage.reasoning,
      })?.total_price,
  };
}

function once<Value>(make: () => Value): () => Value {
  let made: [Value] | undefined;
  return () => {
    made ??= [make()];
    return made[0];
  };
}
