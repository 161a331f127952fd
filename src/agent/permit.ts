import type { Need, Verdict } from "../permission/rule.ts";
import { isApproval, type Shown } from "../session/ask.ts";
import type { CallPart } from "../session/messages.ts";
import { ToolError } from "../tools/tool.ts";
import type { Agent } from "./agent.ts";
import { ask, describeRefusal, judge, withdrawals } from "./ask.ts";

const MAX_REASON_CHARS = 1_000;

interface Intended {
  readonly call: CallPart;
  readonly needs: readonly Need[];
  /** What the agent said it wants the call for. */
  readonly reason?: string;
  preview(): Promise<Shown>;
}

/** The one permission check, which every call passes before it starts. */
export async function permit(agent: Agent, { call, needs, reason, preview }: Intended): Promise<void> {
  const verdicts = needs.map((need) => ({ need, ...judge(agent, need) }));
  const denied = verdicts.find(({ action }) => action === "deny");
  if (denied) throw refusal(await recordDenial(agent, call.id, denied.need, denied));

  const asked = verdicts.filter(({ action }) => action === "ask").map(({ need }) => need);
  if (asked.length === 0)
    return agent.session.record(...withdrawals(agent.run, "It is allowed now.", occasionOf(agent, call)));
  for (const need of asked) {
    if (await agent.hooks?.objects(call, need))
      throw refusal(await recordDenial(agent, call.id, need, deniedByPlugin(need)));
  }
  const answer = await ask(agent, {
    occasion: occasionOf(agent, call),
    kind: "call",
    needs: asked,
    shown: await preview(),
    reason: reason?.slice(0, MAX_REASON_CHARS) || undefined,
    binds: [call.tool, changedInput(agent, call) ?? call.input],
  });
  if (!isApproval(answer)) throw refusal(`It needed an approval. ${describeRefusal(answer)}`);
}

/** Has the receipt name a denial. Resolves to the words for the model. */
export async function recordDenial(agent: Agent, call: string, need: Need, { rule }: Verdict): Promise<string> {
  const reason = `denied by the rule "${rule?.permission}: ${rule?.pattern}" (${rule?.source})`;
  await agent.conversation.record({
    type: "call.denied",
    call,
    permission: need.permission,
    subject: need.subject,
    reason,
  });
  return `${need.permission} on ${need.subject} is ${reason}.`;
}

/** The arguments that plugins have given an open call in place of the model's. */
export function changedInput({ conversation }: Agent, call: CallPart): string | undefined {
  return conversation.history.calls.find((open) => open.call === call)?.changed;
}

/** Names a step, or one of its calls, in a way that is the same after a resume. */
export function occasionOf({ conversation }: Agent, call?: CallPart): string {
  return [conversation.child ?? "root", conversation.history.round, call?.id].join("/");
}

function deniedByPlugin({ permission, subject }: Need): Verdict {
  return { action: "deny", rule: { permission, pattern: subject, action: "deny", source: "a plugin" } };
}

function refusal(why: string): ToolError {
  return new ToolError(`Not run. ${why}\nDo not try to get around this.`);
}
