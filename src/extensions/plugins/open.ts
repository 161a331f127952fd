import type { Extension, Surroundings } from "../extension.ts";

export function openPlugins(around: Surroundings): Extension | undefined {
  const files = around.config.plugins;
  if (!files) return undefined;
  const opened = import("./plugins.ts").then(({ Plugins }) => new Plugins(around, files));
  return {
    tools: async (user) => (await opened).tools(user),
    hooks: async (agent) => (await opened).hooks(agent),
    close: async () => (await opened).close(),
  };
}
