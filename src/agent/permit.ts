import type { Need } from "../permission/rule.ts";
import type { CallPart } from "../session/messages.ts";
import { ToolError } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";

/** The one permission check, which every call passes before it starts. */
export async function permit(agent: Agent, call: CallPart, needs: readonly Need[]): Promise<void> {
  for (const need of needs) {
    const { action, rule } = agent.policy.judge(need);
    if (action === "allow") continue;
    const cause = rule ? `the rule "${rule.permission}: ${rule.pattern}" (${rule.source})` : "the lack of a rule";
    const reason = action === "deny" ? `denied by ${cause}` : `needs an approval, because of ${cause}`;
    await agent.session.record({ type: "call.denied", call: call.id, subject: need.subject, reason });
    throw new ToolError(`Not run: ${need.permission} on ${need.subject} ${reason}. Do not try to get around this.`);
  }
}
