export const TASK_STATUSES = ["done", "partial", "blocked", "answered"] as const;
export type TaskStatus = (typeof TASK_STATUSES)[number];

/** How a task's agent signed off. Other runs have none of this, and neither have older journals. */
export interface TaskEnding {
  readonly status?: TaskStatus;
  /** For the pull request. */
  readonly title?: string;
  /** The commit message. */
  readonly commit?: string;
  /** Its answers in review threads, each known by its first comment. */
  readonly replies?: readonly { readonly thread: number; readonly text: string }[];
  /** It changed files and never called `report_task`, so its status is `partial`. */
  readonly unreported?: true;
}
