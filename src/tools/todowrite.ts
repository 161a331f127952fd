import { z } from "zod";
import { isOpen, type Todo, todoList } from "../session/todos.ts";
import description from "./todowrite.md?raw";
import { defineTool } from "./tool.ts";

/** It keeps nothing: the list is the latest result's `metadata.todos` in the journal. */
export const todowrite = defineTool({
  name: "todowrite",
  description,
  input: z.object({ todos: todoList }),
  permission: "todowrite",
  writes: false,
  repeatable: true,
  title: ({ todos }) => tally(todos),
  needs: async () => [{ permission: "todowrite", subject: "*", always: "*" }],
  run: async ({ todos }) => ({ output: `${tally(todos)}.`, metadata: { todos } }),
});

function tally(todos: readonly Todo[]): string {
  return `Checklist: ${todos.filter(isOpen).length} of ${todos.length} open`;
}
