import { expect, test } from "vitest";
import { PACE } from "../../action/session/pace.ts";
import { planRetry } from "../../src/agent/retry.ts";
import { isUnreachable } from "../../src/git/remote.ts";
import { PATIENCE } from "../../src/run/setback.ts";
import { isOutage, pauseMs, RETRIES } from "../../src/session/outage.ts";
import { backoffSeconds } from "../../src/store/database.ts";

const sum = (count, pause) => Array.from({ length: count }, (_, n) => pause(n + 1)).reduce((a, b) => a + b);
const leastRetries = Math.min(RETRIES, ...Object.values(PATIENCE));

function modelPauses(retryAfterMs?: number) {
  const pauses = Array.from({ length: 50 }, (_, n) => planRetry({ kind: "transient", retryAfterMs }, n).retryInMs);
  expect(pauses.at(-1)).toBeUndefined();
  return pauses.reduce((total, ms = 0) => total + ms);
}

test.each([
  ["the App's queue", () => sum(leastRetries, backoffSeconds) * 1000],
  ["a job of the Action", () => sum(leastRetries, (n) => pauseMs(n, PACE.retryMs))],
  ["a checkpoint or a tool", () => sum(RETRIES, pauseMs)],
  ["a model call", () => modelPauses()],
  ["a model call whose provider keeps asking for a short wait", () => modelPauses(1)],
])("%s waits for well over a minute", (_, total) => expect(total()).toBeGreaterThan(75_000));

test("a job's lease outlasts a minute's outage that begins just before its heartbeat", () => {
  let waited = 0;
  for (let failures = 1; waited < 60_000; failures++) waited += pauseMs(failures, PACE.retryMs);
  expect(PACE.heartbeatMs + waited).toBeLessThan(PACE.staleMs);
});

test.each([
  ["fatal: unable to access 'https://example.com/a.git/': The requested URL returned error: 502", true],
  ["error: RPC failed; HTTP 503 curl 22\nfatal: the remote end hung up unexpectedly", true],
  ["fatal: unable to access 'x': Failed to connect to example.com port 443: Couldn't connect to server", true],
  ["fatal: unable to access 'x': Could not resolve host: example.com", true],
  ["error: RPC failed; curl 18 transfer closed with outstanding read data remaining\nfatal: early EOF", true],
  ["error: RPC failed; HTTP 413 curl 22\nfatal: the remote end hung up unexpectedly", false],
  ["fatal: remote error: upload-pack: not our ref 1234\nfatal: the remote end hung up unexpectedly", false],
  ["fatal: unable to access 'x': The requested URL returned error: 404", false],
  ["fatal: unable to access 'x': SSL certificate problem: self-signed certificate", false],
])("whether git's %j tells of an outage: %s", (words, expected) => expect(isUnreachable(words)).toBe(expected));

test.each([
  ["ENOSPC: no space left on device, write", true],
  ["fatal: sha1 file 'objects/pack/tmp_pack_1' write error. Out of diskspace", true],
  ["error: unable to write file a.txt", true],
  ["fatal: unable to write new index file", true],
  ["error: unable to write file a.txt: Permission denied", false],
  ["fatal: fsck error in packed object", false],
])("whether %j tells of a full disk: %s", (words, expected) =>
  expect(isOutage(new Error("It failed.", { cause: new Error(words) }))).toBe(expected),
);
