import type { Extension, Surroundings } from "../extension.ts";

export function openMcp(around: Surroundings): Extension | undefined {
  const { mcp } = around.config;
  if (!mcp?.servers.some(({ enabled }) => enabled)) return undefined;
  const opened = import("./servers.ts").then(({ Servers }) => new Servers(around, mcp, process.env));
  return {
    tools: async (user) => (await opened).tools(user),
    close: async () => (await opened).close(),
  };
}
