import { isStricter } from "../permission/policy.ts";
import type { Action, Need, Verdict } from "../permission/rule.ts";

/** The sandbox chooses the names, so what we remember of them is bounded. */
const MAX_REFUSED_HOSTS = 20;
const MAX_SETUP_HOSTS = 200;

/** Decides for the egress gate, and remembers the hosts that it turned away. */
export class Doorman {
  readonly #judge: (need: Need) => Verdict;
  /** The rules of the agents whose commands are running. */
  readonly #active: ((need: Need) => Verdict)[] = [];
  #refused = new Set<string>();
  /** The hosts that `setup` reaches on trusted code. */
  readonly #reached = new Set<string>();
  #setup: { readonly reached: Set<string>; readonly within?: ReadonlySet<string> } | undefined;

  constructor(judge: (need: Need) => Verdict) {
    this.#judge = judge;
  }

  admits(host: string): boolean {
    const action = this.#action(host);
    if (this.#setup && this.#setupMayReach(host)) {
      if (action !== "deny" && this.#setup.reached.size < MAX_SETUP_HOSTS) this.#setup.reached.add(host);
      return action !== "deny";
    }
    if (action !== "allow" && this.#refused.size < MAX_REFUSED_HOSTS) this.#refused.add(host);
    return action === "allow";
  }

  /** For a host that needs no approval. One that is denied is remembered like any other that was turned away. */
  denies(host: string): boolean {
    return this.#action(host) === "deny" && !this.admits(host);
  }

  /** Whether `setup` reached this host, and opening it now would take an approval. */
  closedAfterSetup(host: string): boolean {
    return this.#reached.has(host) && !this.#setupMayReach(host) && this.#action(host) === "ask";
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
      for (const host of within ?? reached) this.#reached.add(host);
    }
  }

  takeRefused(): string[] {
    const hosts = [...this.#refused].sort();
    this.#refused = new Set();
    return hosts;
  }

  #setupMayReach(host: string): boolean {
    return this.#setup !== undefined && (this.#setup.within?.has(host) ?? true);
  }

  /** A connection does not say whose it is, so the strictest of those who could have made it decides. */
  #action(host: string): Action {
    return (this.#active.length > 0 ? this.#active : [this.#judge])
      .map((judge) => judge(hostNeed(host)).action)
      .reduce((one, other) => (isStricter(other, one) ? other : one));
  }
}

export function hostNeed(host: string): Need {
  return { permission: "network", subject: host, always: host };
}
