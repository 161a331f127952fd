import type { CallPart } from "../session/messages.ts";
import type { Agent } from "./agent.ts";
import { ask, describeRefusal, judge } from "./ask.ts";
import { hostNeed } from "./doorman.ts";
import { occasionOf, recordDenial } from "./permit.ts";

/** Journals the hosts that a call was refused. Resolves to what its result should say of them. */
export async function reportRefusedHosts(agent: Agent, call: CallPart, command: string): Promise<string[]> {
  const notes: string[] = [];
  const hosts: string[] = [];
  for (const host of agent.doorman.takeRefused()) {
    const verdict = judge(agent, hostNeed(host));
    if (verdict.action === "deny") notes.push(`[${await recordDenial(agent, call.id, hostNeed(host), verdict)}]`);
    else hosts.push(host);
  }
  if (hosts.length === 0) return notes;
  await agent.conversation.record({ type: "hosts.wanted", hosts, command });
  return [...notes, `[Connections to ${hosts.join(", ")} were refused, since they need an approval.]`];
}

/** Raises one ask for all the hosts that the last step wanted, and tells the model how it went. */
export async function askForHosts(agent: Agent): Promise<void> {
  const { wanted } = agent.conversation.history;
  if (wanted.length === 0) return;
  const hosts = [...new Set(wanted.flatMap(({ hosts }) => hosts))];
  const needs = hosts.map(hostNeed).filter((need) => judge(agent, need).action === "ask");
  const text = [...new Set(wanted.map(({ command }) => command))].join("\n");
  const occasion = occasionOf(agent);
  const answer =
    needs.length > 0 && (await ask(agent, { occasion, kind: "network", needs, shown: { form: "hosts", text } }));

  const closed = hosts.filter((host) => judge(agent, hostNeed(host)).action !== "allow");
  const verdict =
    answer && closed.length > 0
      ? `You may not connect to ${closed.join(", ")}. ${describeRefusal(answer)}\nDo not try to get around this.`
      : `You may now connect to ${hosts.join(", ")}. Run the command again if you still need it.`;
  await agent.conversation.record({ type: "hosts.settled" }, { type: "message", text: verdict, synthetic: true });
}
