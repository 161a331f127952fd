import type { AgentChange } from "../agents.ts";
import type { Files } from "../config.ts";
import { parseJsonc } from "../formats/jsonc.ts";
import { isMapping, type Located, withChildren } from "../formats/located.ts";
import type { SourceFile } from "../formats/source.ts";
import type { Layer } from "../layer.ts";
import { besideFile } from "../plugins.ts";
import { quote } from "../problems.ts";
import { expand, repositorySources } from "../references.ts";
import { salvageServers } from "../schema/mcp.ts";
import { settingsSchema } from "../schema/settings.ts";
import { readAgent, readCommand } from "./definitions.ts";
import { Findings } from "./findings.ts";
import { RULE_KEYS, readLaptopRules } from "./rules.ts";

const shared = settingsSchema.pick({
  model: true,
  small_model: true,
  default_agent: true,
  subagent_depth: true,
  instructions: true,
  skills: true,
  compaction: true,
  tool_output: true,
  snapshot: true,
  plugin: true,
  lsp: true,
  formatter: true,
});

const USED = [...Object.keys(shared.shape), ...RULE_KEYS, "mode", "agent", "agents", "command", "commands", "mcp"];
const OPERATORS = ["provider", "providers", "enabled_providers", "disabled_providers"];
const HARMLESS = [
  ...["theme", "keybinds", "tui", "layout", "watcher", "share", "autoshare", "autoupdate"],
  ...["username", "logLevel", "server", "shell"],
];

/** An `opencode.json`. What we have no use for is ignored, before any reference in it is expanded. */
export async function opencodeLayer(file: SourceFile, files: Files, variables: Layer["variables"]): Promise<Layer> {
  const found = new Findings(file.path);
  const written = parseJsonc(file);
  if (written.value !== null && !isMapping(written))
    found.refuse(written.line, "The file must hold one object: { … }.");
  for (const [key, { line }] of written.children) {
    if (USED.includes(key) || key === "$schema") continue;
    if (HARMLESS.includes(key)) found.note(line, `${quote(key)} is ignored: it only matters on a laptop.`);
    else if (OPERATORS.includes(key))
      found.warn(line, `${quote(key)} is ignored: only the operator sets up providers.`);
    else found.warn(line, `${quote(key)} is ignored.`);
  }

  const used = withChildren(
    written,
    [...written.children].filter(([key]) => USED.includes(key)),
  );
  const { root, unset } = expand(file.path, used, await repositorySources(file.path, used, files, variables));
  for (const { line, message } of unset) found.warn(line, message);
  // The ignored keys stay in sight of the rules' reader, which notices a misspelt "permission".
  const whole = withChildren(written, [...written.children, ...root.children]);

  const agentsUnder = (key: string): AgentChange[] =>
    named(root, key, found).map(([name, node]) => readAgent(name, node, found));
  const settings = found.salvage(shared, root);
  return found.layer({
    settings: { ...settings, plugin: besideFile(file.path, settings.plugin ?? []), mcp: salvageServers(root, found) },
    rules: readLaptopRules(whole, found),
    agents: [
      ...["agent", "agents"].flatMap(agentsUnder),
      ...agentsUnder("mode").map((agent): AgentChange => ({ ...agent, mode: "primary" })),
    ],
    commands: ["command", "commands"]
      .flatMap((key) => named(root, key, found))
      .flatMap(([name, node]) => readCommand(name, node, found)),
  });
}

function named(root: Located, key: string, found: Findings): [string, Located][] {
  const section = root.children.get(key);
  if (!section) return [];
  const odd = [section, ...section.children.values()].find((node) => node.value !== null && !isMapping(node));
  if (odd)
    found.refuse(odd.line, `${quote(key)} cannot be read. Write a map from names to settings: { "name": { … } }.`);
  return [...section.children].filter(([, node]) => isMapping(node));
}
