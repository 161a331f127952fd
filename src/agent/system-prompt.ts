import type { Config } from "../config/config.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import build from "./prompts/build.md?raw";

/** The same for every step of a run, so that providers can cache it. */
export function systemPrompt(config: Config, sandbox: Sandbox, today: Date): string[] {
  const environment = [
    "# Environment",
    `Working directory: ${sandbox.root}`,
    sandbox.engine === "none" ? `Platform: ${process.platform}` : "Platform: a Linux sandbox",
    "Network: through a proxy. A host that is not yet allowed is refused, and a maintainer is asked about it.",
    `Date: ${today.toISOString().slice(0, 10)}`,
  ].join("\n");
  const instructions = config.instructions.map(
    ({ path, text }) => `# The maintainers' instructions (${path})\n${text}`,
  );
  return [build.trim(), [environment, ...instructions].join("\n\n")];
}
