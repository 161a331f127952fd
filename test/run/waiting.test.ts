import { once } from "node:events";
import { expect, test, vi } from "vitest";
import { mayRepair } from "../../src/run/automatic/repair.ts";
import { stopEvents } from "../../src/run/ending.ts";
import { InboxWatch, Stopped } from "../../src/run/inbox.ts";

const request = (intent, more = {}) => ({ key: intent, intent, thread: 1, author: { login: "maintainer" }, ...more });
const automatic = request("review", { key: "automatic", condition: { kind: "review" } });
const session = { handled: new Set(), record: async () => {} };

test.each([
  ["joins past an automatic review", automatic, ["task"]],
  ["waits behind a typed review", request("review"), []],
])("a person's task %s", async (_, ahead, joined) => {
  const inbox = { pending: async () => [ahead, request("task")], watch: () => () => {} };
  const watch = new InboxWatch({ session, run: { thread: 1 }, lease: { inbox, signal: new AbortController().signal } });
  expect((await watch.joining()).map(({ key }) => key)).toEqual(joined);
  await watch.close();
});

test("a stop is heard although the first look at the inbox failed", async () => {
  const pending = vi.fn(async () => [request("stop")]).mockRejectedValueOnce(new Error("The database is restarting."));
  const lease = { inbox: { pending, watch: () => () => {} }, signal: new AbortController().signal };
  const watch = new InboxWatch({ session, run: { thread: 1 }, lease, log: { warn() {} } });
  await once(watch.signal, "abort");
  expect(watch.signal.reason).toBeInstanceOf(Stopped);
  await watch.close();
});

test.each([
  ["stop withdraws all waiting work", {}, ["automatic", "plan", "review", "stop"]],
  ["closing leaves automatic work to find that out", { closure: "closed" }, ["plan", "review", "stop"]],
])("%s", (_, more, taken) => {
  const stop = request("stop", more);
  const inbox = [automatic, request("plan"), request("review"), request("undo"), stop, request("task")];
  expect(stopEvents({ session }, stop, inbox).flatMap((event) => event.request?.key ?? [])).toEqual(taken);
});

test.each([
  ["undo", "red", false],
  ["undo", "older", true],
  ["redo", "red", true],
])("after %s made the commit %s, repairing the commit red is allowed: %s", async (action, commit, allowed) => {
  const repair = request("task", { condition: { kind: "repair", head: "red" } });
  const journal = [{ type: "reversal.done", action, commit }];
  expect(await mayRepair({}, repair, { journal, attempts: 2 })).toBe(allowed);
});
