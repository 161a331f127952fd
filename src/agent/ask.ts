import { createHash } from "node:crypto";
import { covers } from "../permission/grants.ts";
import { fearsDeny } from "../permission/policy.ts";
import type { Need, Policy, Verdict } from "../permission/rule.ts";
import { type Answer, type Ask, type AskItem, type AskState, isApproval } from "../session/ask.ts";
import type { SessionEvent } from "../session/events.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";

/** Thrown through the loop when a run gives up its sandbox. Whatever had not started stays open in the journal. */
export class Parked extends Error {
  override readonly name = "Parked";
}

/** The way to the people who can answer. */
export interface Asker {
  /** Resolves once the journal has the ask's answer. Rejects with `Parked`, or with the signal's reason. */
  wait(state: AskState, signal: AbortSignal): Promise<void>;
}

export interface Asking {
  readonly session: Session;
  readonly run: Run;
  readonly policy: Policy;
  readonly asker: Asker;
  readonly signal: AbortSignal;
}

export interface Draft extends Pick<Ask, "occasion" | "kind" | "shown" | "reason"> {
  readonly needs: readonly Need[];
  /** Whatever else the answer must be bound to, such as a call's arguments. */
  readonly binds?: unknown;
}

/** The rules' verdict, with what people have allowed since. That only ever turns `ask` into `allow`. */
export function judge({ policy, session, run }: Pick<Asking, "policy" | "session" | "run">, need: Need): Verdict {
  const verdict = policy.judge(need);
  if (verdict.action !== "ask" || fearsDeny(verdict)) return verdict;
  const allowed = session.grants.some((grant) => covers(grant, need)) || isApprovedHost(run, need);
  return allowed ? { action: "allow" } : verdict;
}

/** Asks, unless the journal already has the answer to exactly this, as it does after parking. */
export async function ask(asking: Asking, draft: Draft): Promise<Answer> {
  const wanted = askOf(asking, draft);
  await open(asking, [wanted]);
  return answerTo(asking, wanted);
}

/** Raises several asks at once, and resolves to their answers in order. */
export async function askTogether(asking: Asking, drafts: readonly Draft[]): Promise<Answer[]> {
  const asks = drafts.map((draft) => askOf(asking, draft));
  await open(asking, asks);
  const answers: Answer[] = [];
  for (const each of asks) answers.push(await answerTo(asking, each));
  return answers;
}

function askOf({ run, policy }: Asking, { occasion, kind, needs, shown, reason, binds }: Draft): Ask {
  const items = needs.map((need) => itemOf(need, policy));
  const digest = createHash("sha256")
    .update(JSON.stringify([run.id, occasion, binds, items, shown]))
    .digest("hex");
  return { id: digest.slice(0, 8), digest, occasion, kind, items, shown, reason };
}

/** They take the place of whatever else is pending on their occasion. */
async function open({ session, run }: Asking, asks: readonly Ask[]): Promise<void> {
  const fresh = asks.filter(({ id }) => !run.asks.has(id));
  if (fresh.length === 0) return;
  const outdated = run.pendingAsks.filter(
    ({ ask }) => asks.some(({ occasion }) => occasion === ask.occasion) && !asks.some(({ id }) => id === ask.id),
  );
  await session.record(
    ...outdated.map((state) => withdrawal(state, "What it asked about has changed.")),
    ...fresh.map((ask): SessionEvent => ({ type: "ask.opened", ask })),
  );
}

async function answerTo({ run, asker, signal }: Asking, { id, digest }: Ask): Promise<Answer> {
  const state = run.asks.get(id);
  if (state?.ask.digest !== digest) return { verdict: "withdrawn", text: "Its id is that of another ask." };
  while (!state.answer) await asker.wait(state, signal);
  return state.answer;
}

/** Journals an answer. An `always` also releases the pending asks that it covers. */
export async function answer(
  { session, run }: Pick<Asking, "session" | "run">,
  id: string,
  given: Answer,
): Promise<void> {
  await session.record({ type: "ask.answered", ask: id, ...given });
  if (given.verdict !== "always") return;
  const isCovered = (item: AskItem): boolean => session.grants.some((grant) => covers(grant, item));
  for (const { ask } of run.pendingAsks) {
    if (ask.items.length === 0 || !ask.items.every(isCovered)) continue;
    await session.record({ type: "ask.answered", ask: ask.id, verdict: "approve", by: given.by, releasedBy: id });
  }
}

/** The events that withdraw a run's pending asks, or those of one occasion. */
export function withdrawals(run: Run, text: string, occasion?: string): SessionEvent[] {
  return run.pendingAsks
    .filter(({ ask }) => occasion === undefined || ask.occasion === occasion)
    .map((state) => withdrawal(state, text));
}

function withdrawal({ ask }: AskState, text: string): SessionEvent {
  return { type: "ask.answered", ask: ask.id, verdict: "withdrawn", text };
}

/** Tells the model why it did not get its way. */
export function describeRefusal({ verdict, by, text }: Answer): string {
  if (verdict === "expired") return "Nobody answered in time.";
  if (!by) return text ?? "Nobody could be asked.";
  return text ? `${by} denied it, saying: ${text}` : `${by} denied it.`;
}

export function itemOf(need: Need, policy: Pick<Policy, "judge">): AskItem {
  const { permission, subject, always } = need;
  const verdict = policy.judge(need);
  const { rule } = verdict;
  const unknown = need.unknown ?? (fearsDeny(verdict) ? "It may amount to something that is denied." : undefined);
  const cited = rule && {
    permission: rule.permission,
    pattern: rule.pattern,
    source: rule.source,
    because: rule.because,
  };
  return { permission, subject, always: unknown ? undefined : always, unknown, rule: cited };
}

/** The command that wanted a host has ended by the time anyone answers, so the approval holds for the run. */
function isApprovedHost(run: Run, { permission, subject }: Need): boolean {
  if (permission !== "network") return false;
  return [...run.asks.values()].some(
    ({ ask, answer }) =>
      ask.kind === "network" && isApproval(answer) && ask.items.some((item) => item.subject === subject),
  );
}
