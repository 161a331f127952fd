import type { Intent } from "../session/request.ts";
import { compactDuty } from "./controls/compact.ts";
import type { Duty } from "./duty.ts";
import { reviewDuty } from "./review/duty.ts";
import { taskDuty } from "./task.ts";
import { triageDuty } from "./triage/duty.ts";

/** The intents that begin a run. */
export const DUTIES: Partial<Record<Intent, Duty>> = {
  task: taskDuty,
  plan: taskDuty,
  review: reviewDuty,
  triage: triageDuty,
  compact: compactDuty,
};
