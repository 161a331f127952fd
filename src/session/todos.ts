import { z } from "zod";
import type { Entry } from "./events.ts";

export const todoList = z.array(
  z.object({
    content: z.string().trim().min(1),
    status: z.enum(["pending", "in_progress", "completed", "cancelled"]),
    priority: z.string().optional(),
  }),
);

export type Todo = z.output<typeof todoList>[number];

/** The primary agent's list, if this entry replaced it. A subagent's list is its own affair. */
export function todosOf(entry: Entry): Todo[] | undefined {
  if (entry.type !== "call.finished" || entry.child || !entry.metadata?.todos) return undefined;
  return todoList.safeParse(entry.metadata.todos).data;
}

export function isOpen({ status }: Todo): boolean {
  return status === "pending" || status === "in_progress";
}
