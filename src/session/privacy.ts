// What limits the readers of a session. `src/transcript/disclosure.ts` applies it.

/** What a session can touch that its repository's readers cannot see. Each completes "This session touched …". */
export const RESTRICTIONS = {
  secret: "a secret",
  "withheld-file": "a file that was withheld",
  "guarded-file": "a guarded file",
  mcp: "one of the operator's MCP servers",
  variables: "the operator's variables",
  package: "a private package",
  repository: "another private repository",
} as const;

export type Restriction = keyof typeof RESTRICTIONS;

/** Why a reader gets an entry in outline. Only `ungated` passes. */
export type Outlined = Restriction | "ungated" | "stored" | "stranger";

export type PrivacyEvent =
  /** Written before the session gets what it names. Secrets and files need none, since other entries show them. */
  | { readonly type: "session.restricted"; readonly touched: Restriction }
  /** It leaves all that came before this entry, in the model's history and for every reader. */
  | {
      readonly type: "comment.deleted";
      /** Absent for a comment that an older journal quotes without its address. */
      readonly url?: string;
      /** Its wordings in the journal. */
      readonly texts: readonly string[];
      /** Set when it was a request, which a review or a retry words anew. */
      readonly requested?: true;
      /** Set when a summary of the history may repeat it. */
      readonly summarised?: true;
    };

/** Tells a reader what an outline is, and why they get one. */
export function explainOutline(why: Outlined): string {
  const causes = {
    ungated: "The rest follows once the publish gate has judged the change.",
    stored: "The transcript is kept for the operator.",
    stranger: "The rest would repeat what someone without write access wrote.",
  };
  const cause =
    why === "ungated" || why === "stored" || why === "stranger"
      ? causes[why]
      : `This session touched ${RESTRICTIONS[why]}, so only the operator can read the rest.`;
  return `This is an outline, without commands, their output or the model's working. ${cause}`;
}
