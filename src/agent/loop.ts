import type { Outcome } from "../session/events.ts";
import { describeTool } from "../tools/registry.ts";
import type { Agent } from "./agent.ts";
import { exhaustedLimit } from "./budget.ts";
import { runCalls } from "./calls.ts";
import { compact } from "./compaction.ts";
import { askForHosts } from "./network.ts";
import { step } from "./step.ts";

/** Works until the model has answered. It keeps no state of its own, so it can begin wherever a journal ends. */
export async function work(agent: Agent): Promise<Outcome> {
  const { history } = agent.conversation;
  const tools = agent.tools.filter((tool) => !agent.policy.deniesOutright(tool.permission)).map(describeTool);

  for (;;) {
    await runCalls(agent);
    await askForHosts(agent);
    await agent.listen?.();
    if (history.answer) return { kind: "finished", summary: history.answer };

    const limit = await exhaustedLimit(agent);
    if (limit) return { kind: "out-of-budget", limit };

    const result = await step(agent, { system: agent.system, messages: history.messages, tools });
    switch (result.kind) {
      case "continue":
        break;
      case "compact":
        if (await compact(agent)) break;
        return { kind: "failed", reason: "The conversation does not fit the model's context window." };
      case "stop":
        return result.outcome;
    }
  }
}
