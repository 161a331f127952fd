import type { Outcome } from "../session/events.ts";
import { clip } from "../session/shorten.ts";
import { isForPushing } from "../session/verdict.ts";
import type { Agent } from "./agent.ts";
import { consult } from "./consult.ts";
import { smallModel } from "./hire.ts";
import summary from "./prompts/summary.md?raw";
import title from "./prompts/title.md?raw";

const MAX_MATERIAL_CHARS = 8_000;

/**
 * Has `title` name a finished change, or `summary` say how far an unfinished run got. Each costs a call, so it works
 * only where a model is set for it, and the run does without if that fails.
 */
export async function describeRun(agent: Agent, outcome: Outcome): Promise<void> {
  const { config, run, session } = agent;
  const role = outcome.kind === "finished" ? "title" : "summary";
  const profile = config.agents.get(role);
  const wanted = profile && (profile.model ?? (await smallModel(agent))) && run.totals.cost < config.budget.usd;
  if (!wanted || run.totals.steps === 0 || (role === "title" && !(run.change && isForPushing(outcome)))) return;
  if (await agent.cutOff?.()) return;

  const requests = run
    .all("message")
    .flatMap(({ synthetic, child, asked, text }) => (synthetic || child ? [] : (asked ?? text)));
  const calls = run
    .all("call.finished")
    .map(({ title, status, output }) => `${title} (${status}): ${clip(output, 200)}`);
  const record = outcome.kind === "finished" ? `${outcome.title ?? ""}\n\n${outcome.summary}`.trim() : calls.join("\n");
  const text = `# Request\n${clip(requests.join("\n"), MAX_MATERIAL_CHARS)}\n\n# Work\n${clip(record, MAX_MATERIAL_CHARS)}`;

  const { model, prompt = { title, summary }[role], tuning } = await agent.specialist(role);
  const reply = await consult(agent, model, {
    system: [prompt],
    messages: [{ role: "user", text }],
    tools: [],
    tuning,
  });
  if (reply.kind === "written") await session.record({ type: "run.described", [role]: reply.summary });
}
