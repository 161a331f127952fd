import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Meters, Quota } from "../types.ts";
import { type HttpAnswer, primaryIn, RateLimited, throttleIn, USUAL_WAIT_MS } from "./rate-limit.ts";

/** GitHub's documented limits on creating content. */
const CONTENT: readonly Quota[] = [
  { most: 80, seconds: 60 },
  { most: 500, seconds: 3600 },
];
/** How much of those a courtesy may use: an edit that shows progress, or the first sign that a request was heard. */
const SHARE = { edit: 0.5, creation: 0.75 };
/** The part of a primary limit that no courtesy may use. */
const RESERVE = 0.2;
/** How long courtesies stay away after a secondary limit has lifted. */
const CALM_MS = 10 * 60_000;
const REPEATED_WAIT_MS = 5 * 60_000;
/** A longer wait is cheaper without a worker, and without a sandbox. */
const LONGEST_WAIT_MS = 15_000;

export interface Outgoing {
  readonly method: string;
  /** From the root of the API. */
  readonly path: string;
  /** Nothing is lost if it is never sent. */
  readonly courtesy: boolean;
}

/** Keeps the requests of all workers within the limits of one installation. */
export interface Pacer {
  /** Resolves when the request may be sent. Rejects with `RateLimited` if that is not soon, or for a courtesy not now. */
  clear(request: Outgoing): Promise<void>;
  /** Tells every worker what an answer says of the limits. */
  learn(request: Outgoing, answer: HttpAnswer): Promise<void>;
}

/**
 * A hold is named after the resource whose primary limit is used up, or is `secondary`, which stops every request.
 * `low` and `calm` stop only courtesies.
 */
export function openPacer(meters: () => Meters, scope: string): Pacer {
  // GitHub Enterprise Server has no limits unless they are switched on, and then says so in every answer.
  let limited = false;
  let lowUntil = 0;

  async function obstacle(request: Outgoing): Promise<RateLimited | undefined> {
    const holds = await meters().holds(scope);
    const names = ["secondary", resourceOf(request), ...(request.courtesy ? ["low", "calm"] : [])];
    const held = Math.max(...names.map((name) => holds.get(name)?.getTime() ?? 0));
    if (held > 0) return new RateLimited(new Date(held));
    const quotas = limited && quotasOf(request);
    const full = quotas && (await meters().take(scope, randomUUID(), quotas));
    return full ? new RateLimited(full, true) : undefined;
  }

  const hold = (name: string, ms: number): Promise<void> => meters().hold(scope, name, new Date(Date.now() + ms));

  async function holdAll(waitMs: number | undefined): Promise<void> {
    const holds = await meters().holds(scope);
    // Requests that were under way together are refused together, which is no repetition.
    const repeated = holds.has("calm") && !holds.has("secondary");
    const ms = waitMs ?? (repeated ? REPEATED_WAIT_MS : USUAL_WAIT_MS);
    await hold("secondary", ms);
    await hold("calm", ms + CALM_MS);
  }

  return {
    async clear(request) {
      const deadline = Date.now() + LONGEST_WAIT_MS;
      for (let found = await obstacle(request); found; found = await obstacle(request)) {
        if (request.courtesy || Math.max(found.until.getTime(), Date.now()) > deadline) throw found;
        // The spread keeps those who waited from arriving at once.
        await sleep(Math.max(found.until.getTime() - Date.now(), 0) + 20 + Math.random() * 200);
      }
    },
    async learn(request, answer) {
      const [primary, throttle] = [primaryIn(answer.headers), throttleIn(answer)];
      limited ||= primary !== undefined;
      if (throttle && !throttle.primary) await holdAll(throttle.waitMs);
      if (!primary) return;
      const resource = resourceOf(request);
      if (primary.remaining === 0) await hold(resource, primary.resetMs);
      if (resource === "core" && primary.remaining < primary.limit * RESERVE && lowUntil < Date.now()) {
        await hold("low", primary.resetMs);
        lowUntil = Date.now() + primary.resetMs;
      }
    },
  };
}

/** Each has a primary limit of its own. */
function resourceOf({ path }: Outgoing): string {
  return /^\/(search|graphql)\b/.exec(path)?.[1] ?? "core";
}

/**
 * GitHub does not say whether an edit creates content. So edits are counted, but only those that show progress are
 * held back. Git objects are left out: a signed commit of many files would never fit into one window.
 */
function quotasOf({ method, path, courtesy }: Outgoing): readonly Quota[] | undefined {
  if (method === "GET" || !/^\/repos\/[^/]+\/[^/]+\/(?!git\/)/.test(path)) return undefined;
  const creates = method === "POST";
  if (!courtesy) return creates ? CONTENT : [];
  const share = creates ? SHARE.creation : SHARE.edit;
  return CONTENT.map(({ most, seconds }) => ({ most: most * share, seconds }));
}
