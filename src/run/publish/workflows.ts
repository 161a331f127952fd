import type { Rule } from "../../permission/rule.ts";

const FOLDER = ".github/workflows/";

/** Takes the place of an ask where GitHub would refuse the push, so that nobody approves a workflow in vain. */
export const NO_WORKFLOWS: Rule = {
  permission: "edit",
  pattern: `${FOLDER}**`,
  action: "deny",
  source: "GitHub, which refuses a workflow from a token without the workflows permission",
};

export function isWorkflow(path: string): boolean {
  return path.startsWith(FOLDER);
}
