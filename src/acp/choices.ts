import type { SessionConfigOption, SessionModeState } from "@agentclientprotocol/sdk/unstable";
import { UsageError } from "../cli/exit.ts";
import type { Local } from "../cli/local.ts";
import { primaryAgents } from "../config/agents.ts";
import type { Config } from "../config/config.ts";
import type { AgentConfig } from "../config/definitions.ts";

const AS_CONFIGURED = "default";
const EFFORTS = [AS_CONFIGURED, "low", "medium", "high"];

/** What a person picks in their editor: the primary agent, its model and its reasoning effort. */
export class Choices {
  readonly #config: Config;
  readonly #configuredModel: string | undefined;
  readonly #primaries: AgentConfig[];
  readonly #offered: ReadonlyMap<string, string[]>;
  readonly #picked = new Map<string, string>();

  constructor({ config, fallback }: Pick<Local, "config" | "fallback">) {
    this.#config = config;
    this.#configuredModel = config.model ?? fallback;
    this.#primaries = primaryAgents(config.agents);
    const models = [config.model, fallback, ...this.#primaries.map(({ model }) => model), ...config.models.keys()];
    this.#offered = new Map([
      ["mode", this.#primaries.map(({ name }) => name)],
      ["model", [...new Set(models.flatMap((id) => id ?? []))]],
      ["effort", EFFORTS],
    ]);
  }

  get mode(): string {
    return this.#picked.get("mode") ?? this.#config.defaultAgent;
  }

  offers(option: string, value: string): boolean {
    return this.#offered.get(option)?.includes(value) ?? false;
  }

  set(option: string, value: string): void {
    const values = this.#offered.get(option);
    if (!values) throw new UsageError(`The options are ${[...this.#offered.keys()].join(", ")}.`);
    if (!values.includes(value)) throw new UsageError(`Set ${option} to one of ${values.join(", ")}.`);
    this.#picked.set(option, value);
  }

  /** Every primary agent takes the picks, so that they still hold once a plan is handed on. */
  get config(): Config {
    const [model, effort] = [this.#picked.get("model"), this.#picked.get("effort")];
    const agents = new Map(this.#config.agents);
    for (const agent of this.#primaries) {
      const variant = effort && effort !== AS_CONFIGURED ? effort : agent.variant;
      agents.set(agent.name, { ...agent, model: model ?? agent.model, variant });
    }
    return { ...this.#config, agents };
  }

  get state(): { modes: SessionModeState; configOptions: SessionConfigOption[] } {
    const select = (id: string, name: string, category: string, current: string | undefined): SessionConfigOption[] => {
      const options = (this.#offered.get(id) ?? []).map((value) => ({ value, name: value }));
      return current ? [{ type: "select", id, name, category, currentValue: current, options }] : [];
    };
    return {
      modes: {
        currentModeId: this.mode,
        availableModes: this.#primaries.map(({ name, description }) => ({ id: name, name, description })),
      },
      configOptions: [
        ...select("mode", "Agent", "mode", this.mode),
        ...select("model", "Model", "model", this.config.agents.get(this.mode)?.model ?? this.#configuredModel),
        ...select("effort", "Reasoning effort", "thought_level", this.#picked.get("effort") ?? AS_CONFIGURED),
      ],
    };
  }
}
