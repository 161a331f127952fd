import { expect, test } from "vitest";
import { failEveryCall, fromAnIssue, fromAReview, isLong, isShort, timeout } from "./every-call.ts";

const APP = { env: { LOG_LEVEL: "fatal" } };

test("the App answers a review the same after a minute's outage at any call", { timeout }, async () => {
  const calls = await failEveryCall(fromAReview, APP);
  for (const service of ["model", "api", "git", "lfs", "disk"]) expect(calls).toContain(`${service}: `);
  if (isShort) return;
  for (const call of [
    /^api: PATCH \/repos\/own\/pulls\/N/m,
    /^api: POST .*\/replies/m,
    /^git: POST .*lib.git\/git-upload-pack/m,
    /^git: POST .*git-receive-pack/m,
    /^lfs: GET/m,
    /^lfs: PUT/m,
    /^disk: snapshot.take/m,
    /^disk: git index-pack/m,
    /^disk: grep/m,
  ]) {
    expect(calls).toMatch(call);
  }
});

test.runIf(isLong)("the App solves an issue the same after a minute's outage at any call", { timeout }, async () => {
  expect(await failEveryCall(fromAnIssue, APP)).toMatch(/^api: POST \/repos\/own\/pulls/m);
});
