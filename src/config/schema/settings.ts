import { z } from "zod";
import { LIMITS } from "../limits.ts";
import { DEFAULT_RECIPE, environmentSettings, resources } from "./environment.ts";
import {
  amount,
  budgetOf,
  count,
  duration,
  flag,
  listOf,
  matching,
  oneOf,
  patternMap,
  quantity,
  section,
  switchable,
} from "./fields.ts";
import { languageSettings } from "./languages.ts";
import { mcpSettings } from "./mcp.ts";
import { pluginList } from "./plugins.ts";
import { modelId, providerSettings } from "./providers.ts";
import { globs, labels, PULL_DEFAULTS, pullSettings } from "./pulls.ts";
import { registrySettings } from "./registries.ts";
import { repositorySettings } from "./repositories.ts";

export const DEFAULTS = {
  ...DEFAULT_RECIPE,
  setup_cache: { enabled: true, files: [] },
  budget: { usd: 5, steps: 200, minutes: 45, tokens: 5_000_000 },
  approvers: ["write"],
  asks: { park_after: "2m", expire_after: "7d" },
  publish: { max_mb: 25, max_files: 3000 },
  transcript: "branch",
  default_agent: "build",
  subagent_depth: 1,
  compaction: { auto: true, prune: true },
  tool_output: { max_lines: 2000, max_bytes: 51_200 },
  snapshot: true,
  code_mode: false,
  search: { web_tool: "web_search_exa", code_tool: "get_code_context_exa" },
  opencode: { asks: "honour" },
  ...PULL_DEFAULTS,
} as const;

/** These bind repositories, so no repository may set them. */
export const OPERATOR_KEYS: readonly string[] = [
  "egress",
  "limits",
  "models",
  "search",
  "env",
  "registries",
  "providers",
  "fallback_models",
];

export const actionSchema = oneOf(["allow", "ask", "deny"]);

const APPROVER_FIX = 'Write a role (write, maintain or admin), "@user" or "@org/team", or a list of them.';
const approver = matching(/^(?:write|maintain|admin|@[\w-]+(?:\/[\w.-]+)?)$/i, APPROVER_FIX).toLowerCase();

const LOGIN_FIX = "Write a GitHub login, or a list of them.";
const MODELS_FIX = "Write provider/model, or a list such as [openai/gpt-6.1-sol, anthropic/*].";
const IMAGES_FIX = "Write an image's name, or a list such as [node:*, images.example.com/ci/*].";

const DESTINATION_FIX =
  "Write a host name, an address or a range such as 10.0.0.0/8, with no scheme, port or wildcard.";
// A name's last label starts with a letter, so a mistyped address is not taken for one.
const hostName = z.hostname().regex(/(?:^|\.)[a-z][^.]*$/);
const hostOrRange = z.union([hostName, z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6()]);
const destination = z
  .string(DESTINATION_FIX)
  .trim()
  .toLowerCase()
  .refine((text) => hostOrRange.safeParse(text).success, DESTINATION_FIX);

const rules = patternMap(
  patternMap(actionSchema, 'Write an action, or a map such as { "npm publish *": deny }.').nullable(),
  "Write an action, or a map such as { bash: ask }.",
);

const text = z.string("Write text, in quotes if it contains a colon and a space.").trim();
const word = matching(/\S/, "Write a name.");

export const agentSchema = section(
  {
    description: text.nullish(),
    mode: oneOf(["primary", "subagent", "all"]).nullish(),
    prompt: text.nullish(),
    model: modelId.nullish(),
    variant: word.nullish(),
    temperature: quantity.nullish(),
    top_p: quantity.nullish(),
    options: z.record(z.string(), z.unknown(), "Write a map of the provider's options.").nullish(),
    steps: amount("whole number").nullish(),
    permission: rules.nullish(),
    hidden: flag.nullish(),
    disable: flag.nullish(),
  },
  "Write a map, such as { description: Writes the docs, mode: subagent }.",
);

export const commandSchema = section(
  {
    template: matching(/\S/, "Give it a template: the text of the request."),
    description: text.nullish(),
    agent: word.nullish(),
    model: modelId.nullish(),
    subtask: flag.nullish(),
  },
  "Write a map, such as { template: Fix the failing tests. }.",
);

const modelSchema = section(
  {
    like: word.nullish(),
    context_window: amount("whole number").nullish(),
    max_output: amount("whole number").nullish(),
    price: section(
      { input: quantity, output: quantity, cache_read: quantity.nullish(), cache_write: quantity.nullish() },
      "Write dollars for a million tokens, such as { input: 3, output: 15 }.",
    ).nullish(),
  },
  "Write a map, such as { context_window: 200000 }.",
);

/** One layer's settings. A key with no value, as when its lines are commented out, is the same as no key. */
export const settingsSchema = section(
  {
    model: modelId.nullish().describe("The model, as `provider/model`."),
    small_model: modelId.nullish().describe("A cheaper model for small jobs, such as titles."),
    ...environmentSettings,
    setup_cache: switchable(
      section(
        {
          enabled: flag.nullish().describe("Whether what `setup` left in an earlier sandbox is used again."),
          files: globs.nullish().describe("Globs of further files whose change makes `setup` run again."),
        },
        'Write false, or a map such as { files: ["patches/**"] }.',
      ),
      { on: { enabled: true }, off: { enabled: false } },
    ).nullish(),
    budget: budgetOf("run").nullish(),
    permission: rules.nullish().describe("Rules that allow, ask about or deny what the agent does."),
    approvers: listOf(approver, APPROVER_FIX, 1)
      .nullish()
      .describe('Who may answer an ask: `write`, `maintain`, `admin`, `"@user"` or `"@org/team"`, or a list of them.'),
    asks: section(
      {
        park_after: duration("0", "30m")
          .nullish()
          .describe("How long a run keeps its sandbox while it waits for an answer."),
        expire_after: duration("1ms", "365d").nullish().describe("How long an ask waits before it counts as denied."),
      },
      "Write a map, such as { park_after: 2m, expire_after: 7d }.",
    ).nullish(),
    triggers: section(
      {
        label: labels
          .nullish()
          .describe("A label, or a list of them, that hands an issue or a pull request to the agent."),
        assignee: listOf(matching(/^@?[\w-]+(?:\[bot\])?$/i, LOGIN_FIX), LOGIN_FIX)
          .nullish()
          .describe("A login, or a list of them. Assigning one hands the issue or pull request to the agent."),
      },
      "Write a map, such as { label: bot-task }.",
    ).nullish(),
    publish: section(
      {
        max_mb: amount("number").nullish().describe("The largest change that a run may push, in MiB."),
        max_files: amount("whole number").nullish().describe("The most files that a pushed change may touch."),
      },
      "Write a map, such as { max_mb: 25, max_files: 3000 }.",
    ).nullish(),
    egress: section(
      {
        private: listOf(destination, DESTINATION_FIX)
          .nullish()
          .describe("Operator only. Private hosts, addresses and CIDR ranges that a `network` rule may open."),
      },
      "Write a map, such as { private: [10.0.0.0/8] }.",
    ).nullish(),
    limits: section(
      {
        permission: rules.nullish().describe("Operator only. Rules that no repository or approval can loosen."),
        budget: budgetOf("run").nullish().describe("Operator only. Caps on the keys of `budget`."),
        resources: resources.nullish().describe("Operator only. Caps on the keys of `resources`."),
        owners: listOf(matching(/^@?[\w-]+$/, LOGIN_FIX).toLowerCase(), LOGIN_FIX, 1)
          .nullish()
          .describe("Operator only. The users and organisations whose repositories get work."),
        models: listOf(matching(/^(?:\*|[\w.*-]+\/\S+)$/, MODELS_FIX), MODELS_FIX, 1)
          .nullish()
          .describe("Operator only. The models that a run may use. `*` stands for any text."),
        images: listOf(matching(/^[a-z0-9*][\w.:/@*-]*$/i, IMAGES_FIX), IMAGES_FIX, 1)
          .nullish()
          .describe("Operator only. The images that a run may use. `*` stops at a slash, and `**` does not."),
        daily_usd: section(
          {
            repository: amount("number")
              .nullish()
              .describe("Operator only. The most that one repository may spend in a day, in US dollars."),
            installation: amount("number").nullish().describe("Operator only. The same for one installation."),
          },
          "Write a map, such as { repository: 20, installation: 200 }.",
        ).nullish(),
        user_requests_per_hour: amount("whole number")
          .nullish()
          .describe("Operator only. The most requests that one person may make in any hour."),
      },
      "Write a map, such as { budget: { usd: 20 } }.",
    ).nullish(),
    transcript: oneOf(["branch", "store"])
      .nullish()
      .describe("Where transcripts go: `branch` pushes them to `agent/transcripts`, `store` keeps them on the server."),
    agent: z
      .record(z.string(), agentSchema.nullable(), "Write a map from names to agents.")
      .nullish()
      .describe("Custom agents, and changes to the built-in ones, by name."),
    default_agent: word.nullish().describe("The agent that takes a request. It cannot be hidden or a subagent."),
    subagent_depth: count.nullish().describe("How deep subagents may nest. 0 turns delegation off."),
    command: z
      .record(z.string(), commandSchema.nullable(), "Write a map from names to commands.")
      .nullish()
      .describe("Custom commands, by name."),
    instructions: listOf(word, "Write a path or a glob, or a list of them.", 0, LIMITS.paths)
      .nullish()
      .describe("Paths and globs of more instruction files. The lists of all layers are joined."),
    skills: section(
      {
        paths: listOf(word, "Write a folder, or a list of them.", 0, LIMITS.paths)
          .nullish()
          .describe("More folders that hold skills."),
      },
      "Write a map, such as { paths: [docs/skills] }.",
    ).nullish(),
    compaction: section(
      {
        auto: flag.nullish().describe("Whether history is summarised when the context window fills."),
        prune: flag.nullish().describe("Whether old tool output is dropped first."),
        reserved: count.nullish().describe("Tokens kept free in the context window."),
        preserve_recent_tokens: count.nullish().describe("The most recent tokens that a summary leaves as they are."),
        tail_turns: count.nullish().describe("The most recent turns that a summary leaves as they are."),
      },
      "Write a map, such as { auto: true, prune: false }.",
    ).nullish(),
    tool_output: section(
      {
        max_lines: amount("whole number").nullish().describe("The most lines of a tool's output that the model sees."),
        max_bytes: amount("whole number").nullish().describe("The most bytes of a tool's output that the model sees."),
      },
      "Write a map, such as { max_lines: 2000 }.",
    ).nullish(),
    snapshot: flag.nullish().describe("Whether the changes of each step are recorded."),
    opencode: section(
      {
        asks: oneOf(["honour", "ignore"])
          .nullish()
          .describe("`ignore` drops the `ask` rules of `opencode.json` and `.opencode/`, and keeps their denies."),
      },
      "Write a map, such as { asks: ignore }.",
    ).nullish(),
    models: z
      .record(modelId, modelSchema.nullable(), "Write a map whose keys are provider/model.")
      .nullish()
      .describe("Operator only. Prices and sizes of models, by `provider/model`."),
    ...providerSettings,
    search: section(
      {
        url: z
          .url({ protocol: /^https?$/, error: "Give it a url that starts with https://." })
          .describe("Operator only. The MCP server behind the search tools."),
        headers: z
          .record(z.string(), text, "Write a map from header names to values.")
          .nullish()
          .describe("Operator only. Headers to send to it."),
        web_tool: word.nullish().describe("Operator only. Its tool that searches the web."),
        code_tool: word.nullish().describe("Operator only. Its tool that searches code."),
      },
      "Write a map, such as { url: https://search.example.com/mcp }.",
    ).nullish(),
    env: listOf(matching(/^\w+$/, "Write a variable's name."), "Write a list of variables' names.")
      .nullish()
      .describe(
        "Operator only. The variables that a repository may read with `{env:NAME}`. They are not kept secret, so a credential is never among them.",
      ),
    plugin: pluginList.nullish().describe("More [plugins](plugins.md), by path. The lists of all layers are joined."),
    ...registrySettings,
    ...mcpSettings,
    ...languageSettings,
    ...pullSettings,
    ...repositorySettings,
  },
  "Write each setting as key: value, such as setup: npm ci.",
);

export type Settings = z.output<typeof settingsSchema>;
