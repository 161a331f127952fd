import type { Registry } from "../../config/schema/registries.ts";
import { isLoopback } from "../../sandbox/egress/addresses.ts";
import type { Ecosystem } from "./ecosystem.ts";
import { registryRoute } from "./route.ts";

export const go: Ecosystem = async ({ mirror, scoped }) => {
  // Go uses no proxy for loopback, whatever it is told. It records no address, so any other name will do.
  const addressOf = (registry: Registry, index: number): string =>
    isLoopback(new URL(registry.url).hostname) ? `http://modules-${index}.invalid/` : registry.url;
  const registries = [...scoped, ...(mirror ? [mirror] : [])];
  const proxies = registries.map(addressOf).join(",");
  return {
    aliases: registries.map((registry, index) => registryRoute(registry, addressOf(registry, index))),
    variables: mirror ? { GOPROXY: `${proxies},direct` } : undefined,
    // What is outside the scopes goes where Go would have looked anyway.
    commands: mirror ? [] : [`go env -w GOPROXY="${proxies},$(go env GOPROXY)"`],
  };
};
