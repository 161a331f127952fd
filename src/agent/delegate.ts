import { createHash } from "node:crypto";
import type { CallPart } from "../session/messages.ts";
import { type Delegation, ToolError } from "../tools/tool.ts";
import { type Agent, SPECIALISTS } from "./agent.ts";
import { compose, isSubtask } from "./compose.ts";
import { hire } from "./hire.ts";
import { work } from "./loop.ts";
import { occasionOf } from "./permit.ts";
import { subagentsOf } from "./toolbox.ts";

/** Has a subagent do a task in a child session. Repeating it for the same call goes on where that child stopped. */
export async function delegate(
  parent: Agent,
  call: CallPart,
  task: Delegation,
): Promise<{ id: string; answer: string }> {
  const { session, run, config } = parent;
  const occasion = occasionOf(parent, call);
  const command = task.command === undefined ? undefined : config.commands.get(task.command.toLowerCase());
  const given = run.all("task.given").find((event) => event.occasion === occasion);
  const id =
    given?.to ??
    task.resume ??
    `task_${createHash("sha256").update(`${run.id} ${occasion}`).digest("hex").slice(0, 8)}`;

  const named = command && isSubtask(config, command) && (command.agent ?? "general") === task.agent;
  if (!named) requireSubagent(parent, task.agent);
  if (!given && task.resume) requireIdleChild(parent, id, task.agent);

  const busy = parent.shared.busy.add(id);
  try {
    if (!given) {
      await parent.conversation.record({
        type: "task.given",
        occasion,
        to: id,
        agent: task.agent,
        description: task.description,
      });
    }
    const child = await hire(parent, { name: task.agent, model: command?.model, parent, child: id });
    if (!isBriefed(parent, occasion, id)) {
      await child.conversation.record(await compose(child, command ? { command, args: task.prompt } : task.prompt));
    }

    const outcome = await work(child);
    if (outcome?.kind === "finished") return { id, answer: outcome.summary };
    const why = outcome?.kind === "failed" ? outcome.reason : "It ran out of budget.";
    throw new ToolError(`The subagent (task_id ${id}) did not finish. ${why}\n${session.historyOf(id).said}`.trim());
  } finally {
    busy.delete(id);
  }
}

function requireSubagent(parent: Agent, name: string): void {
  const profile = parent.config.agents.get(name);
  const specialist = SPECIALISTS.some((role) => role === name);
  if (profile && profile.mode !== "primary" && !specialist) return;
  const names = subagentsOf(parent).map((agent) => agent.name);
  throw new ToolError(`There is no subagent ${JSON.stringify(name)}. Use one of: ${names.join(", ")}.`);
}

/** Only the agent that started a child may resume it, and only as the agent that it was. */
function requireIdleChild({ session, conversation, shared }: Agent, id: string, agent: string): void {
  const child = session.children.get(id);
  if (!child || child.parent !== conversation.child) {
    throw new ToolError(`You started no task with the task_id ${JSON.stringify(id)}. Leave it out to start a new one.`);
  }
  if (child.agent !== agent) throw new ToolError(`The task ${id} belongs to ${child.agent}. Pass that subagent_type.`);
  if (shared.busy.has(id)) throw new ToolError(`The task ${id} is still running. Wait for its result.`);
}

function isBriefed({ run }: Agent, occasion: string, id: string): boolean {
  const since = run.entries.findLastIndex((entry) => entry.type === "task.given" && entry.occasion === occasion);
  return run.entries.slice(since).some((entry) => entry.type === "message" && entry.child === id && !entry.synthetic);
}
