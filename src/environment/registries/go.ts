import type { Registry } from "../../config/schema/registries.ts";
import { isLoopback } from "../../sandbox/egress/addresses.ts";
import type { Ecosystem } from "./ecosystem.ts";
import { registryRoute } from "./route.ts";

export const go: Ecosystem = async ({ mirror, scoped }, project) => {
  // Go uses no proxy for loopback, whatever it is told. It records no address, so any other name will do.
  const addressOf = (registry: Registry, index: number): string =>
    isLoopback(new URL(registry.url).hostname) ? `http://modules-${index}.invalid/` : registry.url;
  const registries = [...scoped, ...(mirror ? [mirror] : [])];
  // What is outside the scopes goes where Go would have looked anyway.
  const rest = mirror ? undefined : await project.ask("go env GOPROXY");
  return {
    aliases: registries.map((registry, index) => registryRoute(registry, addressOf(registry, index))),
    variables: { GOPROXY: [...registries.map(addressOf), rest ?? "direct"].join(",") },
  };
};
