import type { Instruction } from "../config/config.ts";
import type { Agent } from "./agent.ts";

/** Gives the model the instruction files of the folders that it reads in, once each while they are in its history. */
export async function nestedInstructions({ config, conversation }: Agent, read: readonly string[]): Promise<void> {
  for (const file of read.filter((path) => !path.startsWith("/"))) {
    for (const instruction of await config.instructionsFor(file)) {
      const name = `instructions ${instruction.path}`;
      if (conversation.history.quoted.has(name)) continue;
      // Claimed at once, since reads run side by side.
      conversation.history.quoted.add(name);
      await conversation.record({ type: "message", text: headed(instruction), synthetic: true, quotes: [name] });
    }
  }
}

export function headed({ path, text }: Instruction): string {
  return `# The maintainers' instructions (${path})\n${text}`;
}
