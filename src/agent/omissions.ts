// What the model and the receipt are told of files that are not in the change.
import type { LeftBehind, LeftOut } from "../sandbox/protocol/snapshots.ts";
import type { Omission } from "../session/events.ts";

const MAX_NAMED = 10;

const BEHIND: Readonly<Record<LeftBehind["why"], { reason: string; advice: string }>> = {
  ignored: {
    reason: "Git ignores it.",
    advice: "If it belongs to the change, run `git add -f` on it, or change the ignore rule.",
  },
  setup: {
    reason: "It lies among the files that the setup commands made.",
    advice: "If it belongs to the change, run `git add -f` on it.",
  },
  submodule: {
    reason: "It is inside a submodule, which is another repository.",
    advice: "Solve the task outside the submodule, or say in your report what must change there.",
  },
  flagged: {
    reason: "The index marks it as assume-unchanged or skip-worktree.",
    advice: "If it belongs to the change, clear the mark with `git update-index`.",
  },
  "other-commit": {
    reason: "The index names a new commit for this submodule, but git goes by the one that is checked out in it.",
    advice: "Check the commit that you want out in the submodule.",
  },
};

export const LOST =
  "It could not be saved, and is gone now that the workspace is in a new sandbox. Make it again if it belongs to the change, or else add it to .gitignore.";

export const PARTIAL_STATE =
  "[Git's commits and stash hold too much to be saved whole, and may lose files if the run pauses. Keep your work in the workspace's files.]";

export function describeLeftBehind({ path, why }: LeftBehind): Omission {
  return { path, reason: BEHIND[why].reason };
}

export function describeLeftOut(item: LeftOut): Omission {
  const { path } = item;
  switch (item.why) {
    case "size": {
      const size = `${item.files > 1 ? `${item.files} files, ` : ""}${Math.ceil(item.bytes / 2 ** 20)} MiB`;
      return { path, reason: `It is too large to save or publish (${size}). Delete it, or add it to .gitignore.` };
    }
    case "refused":
      return { path, reason: `Git cannot add it (${item.error}). Mend it, delete it, or add it to .gitignore.` };
    case "local-commit": {
      const advice = "Check out a commit that its own remote has, and say in your report what must change there.";
      return { path, reason: `This submodule is at a commit that was made here, which nobody can fetch. ${advice}` };
    }
  }
}

export function noteLeftBehind(items: readonly LeftBehind[]): string[] {
  return notes(items, ({ path, why }) => `${path} will not be published. ${BEHIND[why].reason} ${BEHIND[why].advice}`);
}

export function noteLeftOut(items: readonly Omission[]): string[] {
  return notes(items, ({ path, reason }) => `The last checkpoint lacks ${path}, so the change is not whole. ${reason}`);
}

function notes<Item>(items: readonly Item[], note: (item: Item) => string): string[] {
  const more = items.length > MAX_NAMED ? [`There are at least ${items.length - MAX_NAMED} more like these.`] : [];
  return [...items.slice(0, MAX_NAMED).map(note), ...more].map((text) => `[${text}]`);
}
