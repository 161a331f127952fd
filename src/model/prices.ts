import { createRequire } from "node:module";
import type { calcPrice, PriceCalculationResult, Usage as PricedUsage } from "@pydantic/genai-prices";
import type { Usage } from "../session/messages.ts";
import type { Connection } from "./connection.ts";
import type { ModelSettings } from "./model.ts";

type Seller = Connection["seller"];

export function contextWindowOf(name: string, seller: Seller): number | undefined {
  return lookUp(name, seller, {})?.model.context_window;
}

/** In US dollars. Unknown, rather than free, for an unlisted model or a server that reports no usage. */
export function costOf(name: string, seller: Seller, usage: Usage, price?: ModelSettings["price"]): number | undefined {
  const input = usage.input + usage.cacheRead + usage.cacheWrite;
  if (input === 0) return undefined;
  const output = usage.output + usage.reasoning;
  if (price) {
    const { cacheRead = price.input, cacheWrite = price.input } = price;
    const cached = usage.cacheRead * cacheRead + usage.cacheWrite * cacheWrite;
    return (usage.input * price.input + cached + output * price.output) / 1e6;
  }
  return lookUp(name, seller, {
    input_tokens: input,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_tokens: output,
  })?.total_price;
}

/** Uses the list inside the package. It is large, so it loads on first use and the first request need not wait. */
function lookUp(name: string, seller: Seller, usage: PricedUsage): PriceCalculationResult {
  const prices: { calcPrice: typeof calcPrice } = createRequire(import.meta.url)("@pydantic/genai-prices");
  // A gateway is not listed, nor is a model under its maker's name at a cloud, but the maker's own entry may be.
  return prices.calcPrice(usage, name, seller) ?? prices.calcPrice(usage, name);
}
