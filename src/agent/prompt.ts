import { createHash } from "node:crypto";
import type { Prompt, ToolSpec } from "../model/model.ts";
import { applyChange, type FixedPrompt, type Known, type PromptChange, withNotes } from "../session/fixed-prompt.ts";
import { batch } from "../tools/batch.ts";
import { describeTool } from "../tools/registry.ts";
import type { Agent } from "./agent.ts";
import { tuningOf } from "./hire.ts";
import { paragraphs } from "./system-prompt.ts";
import { toolsToList } from "./toolbox.ts";

const HEADING = "# Update\nThis is from Countersign. Where it differs from your system prompt or your tools, it wins.";
const THROUGH_BATCH = "These tools are new. They are not in your list, so call them through batch:";

/**
 * The next request, which extends the last one: the system prompt and the tools stay as the conversation began, and
 * a note says what has changed since. `change` must be journalled with the step that answers it.
 */
export async function nextPrompt(agent: Agent): Promise<{ prompt: Prompt; change?: PromptChange }> {
  const { history } = agent.conversation;
  const change = await changeOf(agent, history.fixed);
  const fixed = applyChange(history.fixed, change, history.messages) as FixedPrompt;
  const { system, tools } = fixed;
  const messages = withNotes(history.messages, fixed);
  return { prompt: { system, tools, messages, tuning: tuningOf(agent.profile) }, change };
}

async function changeOf(agent: Agent, fixed: FixedPrompt | undefined): Promise<PromptChange | undefined> {
  const known: Known = {
    sections: Object.fromEntries(agent.system.flat().map((section) => [digest(section), section.name])),
    tools: Object.fromEntries(agent.offered.map((tool) => [digest(describeTool(tool)), tool.name])),
  };
  if (fixed && canServe(fixed, agent)) {
    const changes = paragraphs([...sectionChanges(agent, fixed), ...toolChanges(agent, fixed)]);
    return changes ? { known, note: `${HEADING}\n\n${changes}` } : undefined;
  }
  const system = agent.system.map((sections) => paragraphs(sections.map(({ text }) => text)));
  return { known, opening: { model: agent.model.id, system, tools: (await toolsToList(agent)).map(describeTool) } };
}

/** Another model has no use for the old cache or reasoning, and a tool outside the list needs `batch` to reach it. */
function canServe({ model, tools }: FixedPrompt, agent: Agent): boolean {
  const listed = new Map(tools.map((tool) => [tool.name, digest(tool)]));
  const hasBatch = listed.has(batch.name) && agent.offered.includes(batch);
  return (
    model === agent.model.id &&
    agent.offered.every((tool) =>
      tool.concludes ? listed.get(tool.name) === digest(describeTool(tool)) : hasBatch || listed.has(tool.name),
    )
  );
}

function sectionChanges({ system }: Agent, { known }: FixedPrompt): string[] {
  const sections = system.flat();
  const current = new Set(sections.map(digest));
  const outdated = Object.entries(known.sections).flatMap(([was, name]) => (current.has(was) ? [] : name));
  const fresh = sections.filter((section) => !known.sections[digest(section)]);
  return [listing("What you were told of these no longer holds:", outdated), ...fresh.map(({ text }) => text)];
}

function toolChanges({ offered }: Agent, { known, tools }: FixedPrompt): string[] {
  const listed = new Map(tools.map((tool) => [tool.name, digest(tool)]));
  const gone = Object.values(known.tools).filter((name) => !offered.some((tool) => tool.name === name));
  const fresh = offered.map(describeTool).filter((tool) => !known.tools[digest(tool)]);
  const asListed = fresh.filter((tool) => listed.get(tool.name) === digest(tool));
  const redefined = fresh.filter((tool) => listed.has(tool.name) && !asListed.includes(tool));
  const unlisted = fresh.filter((tool) => !listed.has(tool.name));
  const define = (tool: ToolSpec): string => JSON.stringify(tool);
  return [
    listing("You can no longer use these tools:", gone),
    listing(
      "You can now use these tools, as your list describes them:",
      asListed.map(({ name }) => name),
    ),
    listing("These tools now work as follows:", redefined.map(define)),
    listing(THROUGH_BATCH, unlisted.map(define)),
  ];
}

function listing(heading: string, items: readonly string[]): string {
  return items.length > 0 ? [heading, ...items.map((item) => `- ${item}`)].join("\n") : "";
}

const digests = new WeakMap<object, string>();

function digest(value: object): string {
  const found = digests.get(value) ?? createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 12);
  digests.set(value, found);
  return found;
}
