import type { Extension, Surroundings } from "../extension.ts";

export function openLanguages(around: Surroundings): Extension | undefined {
  if (!around.config.lsp && !around.config.formatter) return undefined;
  const opened = import("./languages.ts").then(({ languages }) => languages(around));
  return {
    tools: async (user) => (await opened).tools(user),
    watchEdit: async (edit, context) => (await opened).watchEdit(edit, context),
    close: async () => (await opened).close(),
  };
}
