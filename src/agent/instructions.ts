import type { Agent } from "./agent.ts";

/** Gives the model the instruction files of the folders that it reads in, once each while they are in its history. */
export async function nestedInstructions({ config, conversation }: Agent, read: readonly string[]): Promise<void> {
  for (const file of read.filter((path) => !path.startsWith("/"))) {
    for (const { path, text } of await config.instructionsFor(file)) {
      const name = `instructions ${path}`;
      if (conversation.history.quoted.has(name)) continue;
      // Claimed at once, since reads run side by side.
      conversation.history.quoted.add(name);
      const message = `# The maintainers' instructions (${path})\n${text}`;
      await conversation.record({ type: "message", text: message, synthetic: true, quotes: [name] });
    }
  }
}
