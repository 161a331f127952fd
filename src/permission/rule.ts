export type Action = "allow" | "ask" | "deny";

export interface Rule {
  readonly permission: string;
  readonly pattern: string;
  readonly action: Action;
  /** Where it was written: `defaults`, or a file and line such as `.github/agent.yml:12`. */
  readonly source: string;
  /** Why a built-in rule exists. */
  readonly because?: string;
  /** It stands for an entry of `tools`, so it lifts no guard. */
  readonly switched?: true;
}

/** One thing that a call would do: `edit` on `src/a.ts`, say, or `bash` on `npm test`. */
export interface Need {
  readonly permission: string;
  /** For a file, its real path: relative to the workspace when inside it, otherwise absolute. */
  readonly subject: string;
  /** The pattern that `always` would allow. Without one, `always` is not offered. */
  readonly always?: string;
  /** Why part of the subject cannot be known before the call runs. No `always` covers such a need. */
  readonly unknown?: string;
  /** The subject with a `GAP` wherever the shell will fill something in. Rules are matched against this instead. */
  readonly template?: string;
  /** The subject describes what is meant, and is not its text. Only the template is matched. */
  readonly described?: boolean;
  /** Templates for what else it may amount to. A rule that restricts one of them asks, and none allows by them. */
  readonly readings?: readonly string[];
  /** A step on the way to another need, as `timeout` is. Rules that name it apply, and a catch-all does not. */
  readonly incidental?: boolean;
  /** Why it asks by default, where only the tool can know that. */
  readonly guarded?: string;
}

export interface Verdict {
  readonly action: Action;
  /** The rule that decided. Absent when none matched. */
  readonly rule?: Rule;
}

/** Rules compiled for one agent in one run. */
export interface Policy {
  judge(need: Need): Verdict;
  /** Whether every use of the permission is denied. */
  deniesOutright(permission: string): boolean;
}
