import type { Run } from "../../session/run.ts";
import { abridge } from "../../session/shorten.ts";
import { code } from "../text/markdown.ts";

const MAX_NAMED = 5;
const MAX_NAME_CHARS = 100;

/** Says why a run that nobody asked for is repairing the pull request. */
export function repairCause({ task }: Run): string | false {
  if (task?.condition?.kind !== "repair") return false;
  const { checks = [], head } = task.condition;
  const names = checks.slice(0, MAX_NAMED).map((name) => code(abridge(name, MAX_NAME_CHARS), { cell: false }));
  const more = checks.length > names.length ? ` and ${checks.length - names.length} more` : "";
  return `This is an automatic repair, since ${names.join(", ") || "a check"}${more} failed on ${code(head.slice(0, 7))}.`;
}
