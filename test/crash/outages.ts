// Takes GitHub, the model or the disk away for a minute, on a clock that only the product's own pauses move.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers/promises";
import { onTestFinished, vi } from "vitest";
import { fails } from "../../src/demo/model/steps.ts";
import { Repository } from "../../src/git/command.ts";
import { HostClient } from "../../src/sandbox/client.ts";
import { isProgress } from "../../src/session/run.ts";
import { Session } from "../../src/session/session.ts";
import * as database from "../../src/store/database.ts";

/** The commands of git, and the calls to a sandbox, that need room. */
const WRITES =
  /^(?:init|index-pack|unpack-objects|update-ref|(?:read|write|commit|merge)-tree|hash-object|update-index|checkout.*|fast-import|snapshot\.(?:take|restore)|file\.store)$/;
const WORKERS_FOLDERS = /\/(?:runs|mirrors|transcripts|setup-cache|temp)\//;
/** Shorter sleeps poll, and longer ones are no pause between two attempts. */
const isPause = (ms, options) => ms >= 500 && ms <= 600_000 && options?.ref !== false;

/**
 * `begins(call)` is asked at each call while all is well, and gives the length of an outage that is to begin there.
 * `call.stage` names the run's last progress.
 */
export function scriptOutages(begins: (call: { service: string; name: string; stage: string }) => number | undefined) {
  let clock = 0;
  let outage: { service: string; until: number } | undefined;
  let progress: string[] = [];

  function isDown(service, name) {
    if (outage && clock >= outage.until) outage = undefined;
    const last = progress.at(-1);
    const stage = last ? `${last} ${progress.filter((type) => type === last).length}` : "the request";
    const ms = outage ? undefined : begins({ service, name, stage });
    if (ms !== undefined) outage = { service, until: clock + ms };
    return outage?.service === service;
  }

  const spies = [];
  function replace(owner, method, replacement) {
    const original = owner[method];
    const spy = vi.spyOn(owner, method).mockImplementation(function (...args) {
      // A spy would otherwise keep every argument.
      spy.mockClear();
      return replacement(() => original.apply(this, args), ...args);
    });
    spies.push(spy);
  }
  const noRoom = (what) => Promise.reject(new Error(`${what}: No space left on device`));

  replace(timers, "setTimeout", async (original, ms, value, options) => {
    if (!isPause(ms, options)) return original();
    const end = clock + ms;
    await new Promise((resolve) => setTimeout(resolve, 2));
    clock = Math.max(clock, end);
    return value;
  });
  replace(database, "afterBackoff", (_, failures) => {
    clock += database.backoffSeconds(failures) * 1000;
    return database.NOW;
  });
  replace(Session.prototype, "record", async (original, ...events) => {
    await original();
    progress.push(...events.filter(isProgress).map(({ type }) => type));
  });
  replace(Repository.prototype, "run", (original, [command]) =>
    WRITES.test(command) && isDown("disk", `git ${command}`) ? noRoom(`git ${command} failed`) : original(),
  );
  replace(HostClient.prototype, "call", async (original, method, params) => {
    // The model sees what becomes of its own commands. Those of `setup` and `verify` decide a verdict.
    if (params.variables?.CI && isDown("disk", params.command)) return { exitCode: 1, timedOut: false, output: "" };
    return WRITES.test(method) && isDown("disk", method) ? noRoom(method) : original();
  });
  for (const method of ["writeFile", "mkdir", "mkdtemp"]) {
    replace(fs.promises, method, (original, path) => {
      const needsRoom = WORKERS_FOLDERS.test(path) && !(method === "mkdir" && fs.existsSync(path));
      return needsRoom && isDown("disk", method) ? noRoom(method) : original();
    });
  }
  replace(fs.promises, "statfs", async (original) => ({
    ...(await original()),
    ...(outage?.service === "disk" && clock < outage.until && { bavail: 0 }),
  }));
  syncBuiltinESMExports();
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
    syncBuiltinESMExports();
  });

  /** Lets the outages reach a scenario's servers. Gives the way to end that, and any outage. */
  return function reach({ github, model, repo }) {
    progress = [];
    model.always(() => (isDown("model", "a call") ? fails(503, "The service is down.") : undefined));
    github.intercept((request) => {
      const path = `${request.method} ${new URL(request.url).pathname.replace(repo.fullName, "own")}`;
      const name = path.replace(/[0-9a-f]{40,}|\d+/g, "N");
      const service = /\/lfs\//.test(name) ? "lfs" : /\/info\/refs|-pack$/.test(name) ? "git" : "api";
      const query = service === "git" ? new URL(request.url).search : "";
      return isDown(service, name + query) ? new Response("Unavailable", { status: 503 }) : undefined;
    });
    return () => {
      outage = undefined;
      github.intercept(undefined);
    };
  };
}
