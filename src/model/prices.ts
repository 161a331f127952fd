import { createRequire } from "node:module";
import type { calcPrice, PriceCalculationResult, Usage as PricedUsage } from "@pydantic/genai-prices";
import type { Usage } from "../session/messages.ts";
import type { Connection } from "./connection.ts";

type Seller = Connection["seller"];

export function contextWindowOf(name: string, seller: Seller): number | undefined {
  return lookUp(name, seller, {})?.model.context_window;
}

/** In US dollars. Unknown, rather than free, for an unlisted model or a server that reports no usage. */
export function costOf(name: string, seller: Seller, usage: Usage): number | undefined {
  const input = usage.input + usage.cacheRead + usage.cacheWrite;
  if (input === 0) return undefined;
  return lookUp(name, seller, {
    input_tokens: input,
    cache_read_tokens: usage.cacheRead,
    cache_write_tokens: usage.cacheWrite,
    output_tokens: usage.output + usage.reasoning,
  })?.total_price;
}

/** Uses the list inside the package. It is large, so it loads on first use and the first request need not wait. */
function lookUp(name: string, seller: Seller, usage: PricedUsage): PriceCalculationResult {
  const prices: { calcPrice: typeof calcPrice } = createRequire(import.meta.url)("@pydantic/genai-prices");
  // A gateway is not listed, but the model behind it may be.
  return prices.calcPrice(usage, name, seller) ?? ("providerApiUrl" in seller ? prices.calcPrice(usage, name) : null);
}
