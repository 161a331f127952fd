import { isStricter } from "../permission/policy.ts";
import type { Need, Verdict } from "../permission/rule.ts";
import type { CallPart } from "../session/messages.ts";
import type { Agent } from "./agent.ts";
import { ask, describeRefusal, judge } from "./ask.ts";
import { occasionOf, recordDenial } from "./permit.ts";

/** The sandbox chooses the names, so what we remember of them is bounded. */
const MAX_REFUSED_HOSTS = 20;
const MAX_SETUP_HOSTS = 200;

/** Decides for the egress gate, and remembers the hosts that it turned away. */
export class Doorman {
  readonly #judge: (need: Need) => Verdict;
  /** The rules of the agents whose commands are running. */
  readonly #active: ((need: Need) => Verdict)[] = [];
  #refused = new Set<string>();
  #setup: { readonly reached: Set<string>; readonly within?: ReadonlySet<string> } | undefined;

  constructor(judge: (need: Need) => Verdict) {
    this.#judge = judge;
  }

  admits(host: string): boolean {
    // A connection does not say whose it is, so the strictest of those who could have made it decides.
    const actions = (this.#active.length > 0 ? this.#active : [this.#judge]).map(
      (judge) => judge(hostNeed(host)).action,
    );
    const action = actions.reduce((one, other) => (isStricter(other, one) ? other : one));
    if (this.#setup && (this.#setup.within?.has(host) ?? true)) {
      if (action !== "deny" && this.#setup.reached.size < MAX_SETUP_HOSTS) this.#setup.reached.add(host);
      return action !== "deny";
    }
    if (action !== "allow" && this.#refused.size < MAX_REFUSED_HOSTS) this.#refused.add(host);
    return action === "allow";
  }

  /** While `work` runs, an agent's own rules hold. */
  async during<T>(judge: (need: Need) => Verdict, work: () => Promise<T>): Promise<T> {
    this.#active.push(judge);
    try {
      return await work();
    } finally {
      this.#active.splice(this.#active.indexOf(judge), 1);
    }
  }

  /** While `work` runs, any host that is not denied is admitted. With `within`, the usual rules hold for all others. */
  async duringSetup<T>(work: () => Promise<T>, within?: ReadonlySet<string>): Promise<T & { hosts: string[] }> {
    const reached = new Set<string>();
    this.#setup = { reached, within };
    try {
      return { ...(await work()), hosts: [...reached] };
    } finally {
      this.#setup = undefined;
    }
  }

  takeRefused(): string[] {
    const hosts = [...this.#refused].sort();
    this.#refused = new Set();
    return hosts;
  }
}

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

function hostNeed(host: string): Need {
  return { permission: "network", subject: host, always: host };
}
