import { expect, test } from "vitest";
import { workflow } from "../support/entrances.ts";
import { failEveryCall, fromAnIssue, fromAReview, isLong, isShort, timeout } from "./every-call.ts";

/** With the pauses of a real job, and no looks at the thread in between. */
const ACTION = { entrance: (env, github) => workflow(env, github, { pollMs: 2 ** 30, watchMs: 300 }) };

test("the Action solves an issue the same after a minute's outage at any call", { timeout }, async () => {
  const calls = await failEveryCall(fromAnIssue, ACTION);
  for (const service of ["model", "api", "git", "disk"]) expect(calls).toContain(`${service}: `);
  if (isShort) return;
  for (const call of [
    /^api: GET \/user/m,
    /^api: POST \/repos\/own\/pulls/m,
    /^git: POST .*git-receive-pack/m,
    /^disk: git fast-import/m,
    /^disk: snapshot.restore/m,
  ]) {
    expect(calls).toMatch(call);
  }
});

test.runIf(isLong)(
  "the Action answers a review the same after a minute's outage at any call",
  { timeout },
  async () => {
    expect(await failEveryCall(fromAReview, ACTION)).toMatch(/^lfs: PUT/m);
  },
);
