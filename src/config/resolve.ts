import ms from "ms";
import { chooseDefaultAgent, resolveAgents } from "./agents.ts";
import type { Budget, Config } from "./config.ts";
import type { CommandConfig } from "./definitions.ts";
import initTemplate from "./init.md?raw";
import { type Layer, present } from "./layer.ts";
import { heldRules } from "./rules/held.ts";
import { settleSwitches } from "./rules/tool-switches.ts";
import { DEFAULT_RECIPE, type Recipe, type Resources } from "./schema/environment.ts";
import { programsOf } from "./schema/languages.ts";
import { mcpOf } from "./schema/mcp.ts";
import { registriesOf } from "./schema/registries.ts";
import { DEFAULTS } from "./schema/settings.ts";

const INIT: CommandConfig = { name: "init", description: "Create or improve AGENTS.md", template: initTemplate.trim() };

/** The joined layers over the defaults, in the words that the rest of the program uses. */
export function withDefaults(
  layer: Layer,
): Omit<Config, "instructions" | "instructionsFor" | "skills" | "commands" | "privateRepositories"> {
  const { settings, rules, ceiling, secrets } = layer;
  const { compaction, tool_output, search } = settings;
  const agents = resolveAgents(layer.agents, rules);
  const { model, budget, approvers, asks, publish, egress, limits, transcript } = settings;
  return {
    model: model ?? undefined,
    base: settings.base ?? undefined,
    ...recipeOf(layer),
    sources: layer.sources,
    fallbackImage: imageOf(layer),
    setupCache: { ...DEFAULTS.setup_cache, ...present(settings.setup_cache ?? {}) },
    budget: capped({ ...DEFAULTS.budget, ...present(budget ?? {}) }, layer),
    permission: settleSwitches(rules),
    held: heldRules(layer),
    approvers: approvers ?? DEFAULTS.approvers,
    asks: {
      parkAfterMs: asks?.park_after ?? ms(DEFAULTS.asks.park_after),
      expireAfterMs: asks?.expire_after ?? ms(DEFAULTS.asks.expire_after),
    },
    triggers: triggersOf(layer),
    proof: { ...DEFAULTS.proof, ...present(settings.proof ?? {}) },
    ...automationOf(layer),
    commit: { ...DEFAULTS.commit, ...present(settings.commit ?? {}) },
    publish: {
      maxBytes: Math.ceil((publish?.max_mb ?? DEFAULTS.publish.max_mb) * 1024 * 1024),
      maxFiles: publish?.max_files ?? DEFAULTS.publish.max_files,
    },
    egress: { private: egress?.private ?? [] },
    registries: registriesOf(settings.registries),
    limits: {
      permission: ceiling,
      budget: present(limits?.budget ?? {}),
      ...present({ models: limits?.models, images: limits?.images }),
    },
    transcript: transcript ?? DEFAULTS.transcript,
    agents,
    defaultAgent: chooseDefaultAgent(agents, settings.default_agent ?? undefined),
    subagentDepth: settings.subagent_depth ?? DEFAULTS.subagent_depth,
    smallModel: settings.small_model ?? undefined,
    compaction: {
      ...DEFAULTS.compaction,
      ...present({
        auto: compaction?.auto,
        prune: compaction?.prune,
        reserved: compaction?.reserved,
        preserveRecentTokens: compaction?.preserve_recent_tokens,
        tailTurns: compaction?.tail_turns,
      }),
    },
    toolOutput: {
      maxLines: tool_output?.max_lines ?? DEFAULTS.tool_output.max_lines,
      maxBytes: tool_output?.max_bytes ?? DEFAULTS.tool_output.max_bytes,
    },
    snapshot: settings.snapshot ?? DEFAULTS.snapshot,
    mcp: mcpOf(settings),
    lsp: programsOf(settings.lsp),
    formatter: programsOf(settings.formatter),
    models: modelsOf(settings),
    search: search
      ? {
          url: search.url,
          headers: search.headers ?? {},
          webTool: search.web_tool ?? DEFAULTS.search.web_tool,
          codeTool: search.code_tool ?? DEFAULTS.search.code_tool,
        }
      : undefined,
    secrets,
  };
}

function recipeOf({ settings }: Layer): Recipe {
  const { image, toolchains, packages, variables, services, setup, start, verify, limits } = settings;
  const wanted = { ...DEFAULT_RECIPE.resources, ...present(settings.resources ?? {}) };
  const held = (key: keyof Resources): number => Math.min(wanted[key], limits?.resources?.[key] ?? Infinity);
  return {
    ...DEFAULT_RECIPE,
    ...present({ image, toolchains, packages, variables, services, setup, start, verify }),
    resources: { memory: held("memory"), cpus: held("cpus"), disk: held("disk") },
  };
}

/** The image that the layer names, or else the default. */
export function imageOf({ settings: { image } }: Layer): string {
  return typeof image === "string" ? image : DEFAULT_RECIPE.image;
}

function capped(wanted: Budget, { settings: { limits } }: Layer): Budget {
  const held = (key: keyof Budget): number => Math.min(wanted[key], limits?.budget?.[key] ?? Infinity);
  return { usd: held("usd"), steps: held("steps"), minutes: held("minutes"), tokens: held("tokens") };
}

/** What the agent does unasked. */
export function automationOf(layer: Layer): Pick<Config, "triage" | "review" | "repair"> {
  const { triage, review, repair } = layer.settings;
  const authors: readonly string[] = review?.authors ?? DEFAULTS.review.authors;
  return {
    triage: {
      ...DEFAULTS.triage,
      labels: [],
      ...present(triage ?? {}),
      budget: capped({ ...DEFAULTS.triage.budget, ...present(triage?.budget ?? {}) }, layer),
    },
    review: {
      auto: review?.auto ?? DEFAULTS.review.auto,
      authors: authors.map((author) => (author.endsWith("[bot]") ? author.replace(/^@?/, "@") : author)),
      paths: review?.paths ?? [],
    },
    repair: { ...DEFAULTS.repair, ...present(repair ?? {}) },
  };
}

export function triggersOf({ settings: { triggers } }: Layer): Config["triggers"] {
  return {
    label: (triggers?.label ?? []).map((name) => name.toLowerCase()),
    assignee: (triggers?.assignee ?? []).map((login) => login.replace(/^@/, "").toLowerCase()),
  };
}

/** A skill with a one-word name is a command too, unless the word already means something. */
export function commandsOf({ commands }: Layer, skills: Config["skills"]): Config["commands"] {
  const fromSkills = [...skills.values()]
    .filter(({ name }) => /^[\w-]+$/.test(name) && !/^(?:plan|review|triage)$/i.test(name))
    .map(({ name, description, folder, body }) => ({
      name: name.toLowerCase(),
      description,
      template: `${body}\n\nThe files of this skill are in ${folder}.`,
    }));
  return new Map([...fromSkills, INIT, ...commands].map((command) => [command.name, command]));
}

export function modelsOf({ models }: Layer["settings"]): Config["models"] {
  return new Map(
    Object.entries(models ?? {}).map(([id, model]) => {
      const { like, context_window: contextWindow, max_output: maxOutput, price } = model ?? {};
      const cache = present({ cacheRead: price?.cache_read, cacheWrite: price?.cache_write });
      return [
        id,
        present({
          like,
          contextWindow,
          maxOutput,
          price: price && { input: price.input, output: price.output, ...cache },
        }),
      ];
    }),
  );
}
