import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { PluginsConfig } from "../../config/plugins.ts";
import { modelSecrets } from "../../model/settings.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Entry } from "../../session/events.ts";
import type { Tool } from "../../tools/tool.ts";
import type { Extension, Hired, Surroundings, User } from "../extension.ts";
import { agentHooks } from "./agent-hooks.ts";
import type { Event, InSession } from "./api.d.ts";
import { type Chain, chainOf } from "./chain.ts";
import { eventsOf } from "./events.ts";
import { Group, type Manifest, PATIENCE_MS } from "./group.ts";
import type { AgentHooks } from "./hooks.ts";
import { launchBesideWorker, launchIn } from "./launch.ts";
import type { Sources } from "./protocol.ts";
import { gatherSources } from "./sources.ts";
import { toolsOf } from "./tools.ts";

const anything = z.object({});

/** A run's plugins: the operator's in one process, and the repository's in one for each sandbox. */
export class Plugins implements Extension {
  readonly #around: Surroundings;
  readonly #files: PluginsConfig;
  readonly #patience: typeof PATIENCE_MS;
  readonly #operators: Group;
  readonly #inSandbox = new Map<Sandbox, Promise<Group | undefined>>();
  readonly #tools = new WeakMap<Manifest, Map<string, Promise<Tool[]>>>();
  #sources: Promise<Sources> | undefined;
  #sessionID = "";
  /** The primary agent's plugins are the ones that hear events. */
  #audience: { chain: Chain; leave(): void } | undefined;
  #told: Promise<unknown> = Promise.resolve();

  constructor(around: Surroundings, files: PluginsConfig, patience = PATIENCE_MS) {
    this.#around = around;
    this.#files = files;
    this.#patience = patience;
    this.#operators = new Group({ ...around, patience, files: files.operator, launch: launchBesideWorker });
  }

  async tools(user: User): Promise<Tool[]> {
    const about = { sessionID: this.#sessionID, agent: user.name ?? "" };
    // Of two tools with one name, the first is served.
    const lists = (await this.#groups(user)).toReversed().flatMap((group) =>
      [...group.manifests].map(([path, manifest]) => {
        const setting = { group, about, writes: !group.isOperators && !user.readOnly, warn: this.#around.warn };
        const byAgent = this.#tools.get(manifest) ?? new Map<string, Promise<Tool[]>>();
        const tools = byAgent.get(about.agent) ?? toolsOf(path, manifest, setting);
        this.#tools.set(manifest, byAgent.set(about.agent, tools));
        return tools;
      }),
    );
    const tools = (await Promise.all(lists)).flat();
    const names = tools.map(({ name }) => name);
    for (const name of new Set(names.filter((name, index) => names.indexOf(name) < index))) {
      await this.#around.warn(`Several custom tools are named ${name}, and only one is served. Rename the others.`);
    }
    return tools;
  }

  async hooks(agent: Hired): Promise<AgentHooks> {
    const { run, profile, sandbox } = agent;
    this.#sessionID = run;
    const groups = await this.#groups(agent, agent.confined);
    const about = { sessionID: this.#sessionID, agent: profile.name };
    if (agent.primary) this.#listen(agent, this.#chain(groups, about));
    return agentHooks(this.#chain(groups, about, this.#around.signal), this.#around.config, profile, sandbox.root);
  }

  async close(): Promise<void> {
    const groups = [...(await Promise.all(this.#inSandbox.values())), this.#operators].flatMap((group) => group ?? []);
    this.#tell({ type: "session.idle", properties: {} });
    this.#audience?.leave();
    const chain = this.#chain(groups, { sessionID: this.#sessionID, agent: "" });
    const farewell = this.#told.then(() => chain.pass("dispose", {}, {}, anything));
    await Promise.race([farewell, sleep(this.#patience.hook, undefined, { ref: false })]);
    await Promise.all(groups.map((group) => group.close()));
  }

  #chain(groups: readonly Group[], about: InSession, signal?: AbortSignal): Chain {
    const { config, warn } = this.#around;
    const secrets = [...config.secrets, ...modelSecrets(process.env)].filter(Boolean);
    return chainOf({ groups, about, secrets, signal, warn });
  }

  async #groups(user: User, confined = false): Promise<Group[]> {
    const groups = [(confined ? undefined : await this.#repositorys(user)) ?? [], this.#operators].flat();
    await Promise.all(groups.map((group) => group.ready()));
    return groups;
  }

  async #repositorys({ sandbox, readOnly }: User): Promise<Group | undefined> {
    if (this.#files.repository.length === 0) return undefined;
    if (readOnly && sandbox.engine === "none") {
      await this.#around.warn("With no sandbox, a read-only agent gets none of the repository's tools and plugins.");
      return undefined;
    }
    if (!this.#inSandbox.has(sandbox)) this.#inSandbox.set(sandbox, this.#openIn(sandbox));
    return this.#inSandbox.get(sandbox);
  }

  async #openIn(sandbox: Sandbox): Promise<Group | undefined> {
    this.#sources ??= gatherSources(this.#files);
    try {
      const options = { files: this.#files.repository, sources: await this.#sources, patience: this.#patience };
      return new Group({ ...this.#around, ...options, launch: () => launchIn(sandbox) });
    } catch (error) {
      await this.#around.warn(`The repository's tools and plugins are not loaded. ${(error as Error).message}`);
      return undefined;
    }
  }

  #listen({ session }: Hired, chain: Chain): void {
    const hear = (entry: Entry): void => this.#tell(...eventsOf(entry));
    const earlier = this.#audience;
    earlier?.leave();
    session.updates.on("entry", hear);
    this.#audience = { chain, leave: () => session.updates.off("entry", hear) };
    if (!earlier) this.#tell({ type: "session.created", properties: {} });
  }

  /** Events go out in order, and the agent does not wait for them. */
  #tell(...events: Event[]): void {
    const chain = this.#audience?.chain;
    if (!chain?.has("event")) return;
    for (const { type, properties } of events) {
      const event = { type, properties: { sessionID: this.#sessionID, ...properties } };
      this.#told = this.#told.then(() => chain.pass("event", { event }, {}, anything));
    }
  }
}
