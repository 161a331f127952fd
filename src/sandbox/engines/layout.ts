/** Where things are inside every isolated sandbox. */
export const INSIDE = {
  root: "/workspace",
  home: "/var/tmp/home",
  scratch: "/var/tmp/scratch",
  /** The read-only folder with the tool host and what it runs on. */
  runtime: "/.countersign",
} as const;
