// A thread is handed to us by a label or by an assignment.
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Handing, Person, Request } from "../../session/request.ts";
import type { Connection } from "../api/connection.ts";
import { unlessMissing } from "../api/errors.ts";
import { readPages } from "../api/pages.ts";
import type { Thread } from "../types.ts";

const TASK = "This thread has been handed to you. Do what its description and its discussion ask for.";
/** How much older than its webhook says an event may be. */
const SKEW_MS = 60_000;

const account = z.object({ login: z.string(), id: z.number(), type: z.string().nullish() });
const common = z.object({ id: z.number(), created_at: z.string() });
const issueEvent = z.union([
  common
    .extend({ event: z.literal("labeled"), actor: account, label: z.object({ name: z.string() }) })
    .transform(({ actor, label, ...rest }) => ({ ...rest, by: actor, kind: "label" as const, name: label.name })),
  // The `actor` of an assignment may be the assignee, whose access must not stand in for the assigner's.
  common
    .extend({ event: z.literal("assigned"), assigner: account, assignee: account })
    .transform(({ assigner, assignee, ...rest }) => ({
      ...rest,
      by: assigner,
      kind: "assignee" as const,
      name: assignee.login,
    })),
]);

interface Handover {
  readonly key: string;
  readonly thread: Pick<Thread, "number" | "url">;
  readonly by: Person;
  readonly condition: Handing;
  readonly at?: string;
}

export function handoverRequest({ key, thread, by: { login, id }, condition, at }: Handover): Request {
  return {
    key,
    intent: "task",
    text: TASK,
    condition,
    author: { login, id },
    thread: thread.number,
    origin: { kind: "thread", url: thread.url },
    ...(at && { at }),
  };
}

/** Every labelling and assignment by a person, oldest first, whether or not the configuration asks for it. */
export async function readHandovers({ octokit, at }: Connection, thread: Handover["thread"]): Promise<Request[]> {
  const events = await readPages((page) =>
    octokit.rest.issues.listEvents({ ...at, issue_number: thread.number, ...page }),
  ).catch(unlessMissing);
  return handoversIn(events ?? [], thread);
}

/** The same, from the entries of GitHub's list of a thread's events. */
export function handoversIn(events: readonly unknown[], thread: Handover["thread"]): Request[] {
  return events.flatMap((raw) => {
    const event = issueEvent.safeParse(raw).data;
    if (!event || event.by.type === "Bot") return [];
    const { id, by, kind, name, created_at } = event;
    return handoverRequest({ key: `event-${id}`, thread, by, condition: { kind, name }, at: created_at });
  });
}

/**
 * The listed handover that a webhook told of. A webhook has neither the event's id nor its time, only the time at which
 * the thread last changed, so this is the nearest one. Of two within a second, it is the later.
 */
export function findHandover(listed: readonly Request[], told: Request): Request | undefined {
  const lead = ({ at }: Request): number => (at && told.at ? Date.parse(at) - Date.parse(told.at) : 0);
  const alike = ({ author, condition }: Request): boolean =>
    author.id === told.author.id && isDeepStrictEqual(condition, told.condition);
  return (
    listed.find(({ key }) => key === told.key) ??
    listed
      .filter((request) => alike(request) && lead(request) > -SKEW_MS)
      .sort((a, b) => Math.abs(lead(b)) - Math.abs(lead(a)))
      .at(-1)
  );
}
