import type { PermissionOption, RequestPermissionRequest, ToolCallContent } from "@agentclientprotocol/sdk/unstable";
import { type Asker, answer, Parked } from "../agent/ask.ts";
import type { Answer, Ask, AskItem } from "../session/ask.ts";
import { reveal, revealLine } from "../session/reveal.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import { oneAtATime } from "../session/turns.ts";
import { hunksOf, titleOf, verbatim } from "./content.ts";

export const BY = "editor";

export type PermissionRequest = Omit<RequestPermissionRequest, "sessionId">;

/**
 * Puts asks to the editor one at a time. `put` resolves to the id of the option that was picked.
 * A question needs words, so it parks the run and the next prompt is the reply.
 */
export function editorAsker(session: Session, put: (ask: Ask) => Promise<string | undefined>): Asker {
  const inTurn = oneAtATime();
  return {
    wait: (state, signal) =>
      inTurn(async () => {
        signal.throwIfAborted();
        // An `always` may have released it while it waited for its turn.
        if (state.answer) return;
        if (state.ask.kind === "question") throw new Parked();
        const picked = await untilAborted(put(state.ask), signal);
        signal.throwIfAborted();
        if (!state.answer)
          await answer({ session, run: session.run as Run }, state.ask.id, answerOf(state.ask, picked));
      }),
  };
}

/** Shows the whole of what would happen, with every hidden character spelled out. */
export function permissionRequest(ask: Ask, folder: string, call: string | undefined): PermissionRequest {
  const { id, kind, items, shown, reason } = ask;
  const facts = [
    shown.form === "command" && shown.workdir && `In: ${revealLine(shown.workdir)}`,
    reason && `The agent says: ${revealLine(reason)}`,
    ...items.map(describeItem),
  ].filter(Boolean);
  const content: ToolCallContent[] = [
    ...(shown.form === "diff" ? hunksOf(folder, shown.text) : []),
    verbatim(reveal(shown.text), shown.form === "diff" ? "diff" : "text"),
    ...(facts.length > 0 ? [verbatim(facts.join("\n"))] : []),
  ];
  return {
    toolCall: {
      toolCallId: call ?? `ask-${id}`,
      title: headline(ask),
      kind: kind === "plan" ? "switch_mode" : undefined,
      status: "pending",
      content,
    },
    options: optionsOf(ask),
  };
}

/** Some editors show nothing but this, so a command is never cut short. */
function headline({ kind, shown, items }: Ask): string {
  if (kind === "plan") return "Go ahead with this plan?";
  if (shown.form === "command") return revealLine(shown.text);
  if (shown.form === "statement") return titleOf(shown.text);
  return items.map(({ permission, subject }) => `${permission} ${revealLine(subject)}`).join(", ");
}

function describeItem({ permission, subject, rule, unknown, always }: AskItem): string {
  const parts = [
    `${permission} on ${subject}`,
    rule ? `rule "${rule.pattern}" in ${rule.source}` : "no rule matches",
    rule?.because,
    unknown,
    always && `always allows "${always}"`,
  ];
  return revealLine(parts.filter(Boolean).join("; "));
}

function optionsOf({ kind, items }: Ask): PermissionOption[] {
  const always: PermissionOption = { optionId: "always", kind: "allow_always", name: "Allow for this session" };
  return [
    { optionId: "once", kind: "allow_once", name: kind === "plan" ? "Carry it out" : "Allow once" },
    ...(items.some((item) => item.always) ? [always] : []),
    { optionId: "reject", kind: "reject_once", name: "Reject" },
  ];
}

/** Anything but an option that was offered is a denial. */
function answerOf(ask: Ask, picked: string | undefined): Answer {
  if (!optionsOf(ask).some(({ optionId }) => optionId === picked))
    return { verdict: "deny", text: "The editor gave no answer." };
  return { verdict: picked === "once" ? "approve" : picked === "always" ? "always" : "deny", by: BY };
}

function untilAborted<Value>(work: Promise<Value>, signal: AbortSignal): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const giveUp = (): void => resolve(undefined);
    signal.addEventListener("abort", giveUp, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", giveUp));
  });
}
