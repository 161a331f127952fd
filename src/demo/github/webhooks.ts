import { createHmac, randomUUID } from "node:crypto";
import type { Json } from "./state.ts";

export interface Delivery {
  readonly guid: string;
  readonly event: string;
  readonly payload: Json;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
  /** The receiver's answer to each attempt; 0 where it gave none. */
  readonly statuses: number[];
}

/** A line in GitHub's record of deliveries. */
export interface Attempt {
  /** Digits: GitHub's have outgrown JavaScript's numbers. */
  readonly id: string;
  readonly delivery: Delivery;
  readonly at: number;
  readonly status: number;
  readonly redelivery: boolean;
}

/** Takes a delivery and gives the HTTP status. */
export type Receiver = (delivery: Delivery) => Promise<number>;

const ANSWER_WITHIN = 10_000;

export function postTo(url: string): Receiver {
  return async ({ headers, body }) => {
    // A connection that is kept can be closed by the server just as it is used again, and the delivery would be lost.
    const response = await fetch(url, {
      method: "POST",
      headers: { ...headers, connection: "close" },
      body,
      signal: AbortSignal.timeout(ANSWER_WITHIN),
    });
    await response.arrayBuffer();
    return response.status;
  };
}

/** Sends signed webhooks one at a time, in order. As on GitHub, a failed one is not sent again by itself. */
export class Webhooks {
  /** Every webhook so far, oldest first, whether or not anyone received it. */
  readonly deliveries: Delivery[] = [];
  /** Every attempt that has ended, oldest first. */
  readonly attempts: Attempt[] = [];
  receiver: Receiver | undefined;
  private readonly now: () => number;
  private readonly secret: string;
  private held: Delivery[] | undefined;
  private last: Promise<void> = Promise.resolve();

  constructor(secret: string, now: () => number) {
    this.now = now;
    this.secret = secret;
  }

  emit(event: string, payload: Json): void {
    const guid = randomUUID();
    const body = JSON.stringify(payload);
    const headers = {
      "content-type": "application/json",
      "x-github-event": event,
      "x-github-delivery": guid,
      "x-hub-signature-256": `sha256=${createHmac("sha256", this.secret).update(body).digest("hex")}`,
    };
    const delivery = { guid, event, payload: JSON.parse(body), headers, body, statuses: [] };
    this.deliveries.push(delivery);
    if (this.held) this.held.push(delivery);
    else this.deliver(delivery);
  }

  /** Sends a delivery, or sends it again under the same GUID. */
  deliver(delivery: Delivery): void {
    const { receiver } = this;
    if (!receiver) return;
    this.last = this.last.then(async () => {
      const at = this.now();
      const status = await receiver(delivery).catch(() => 0);
      const id = String(2n ** 61n + BigInt(this.attempts.length + 1));
      this.attempts.push({ id, delivery, at, status, redelivery: delivery.statuses.length > 0 });
      delivery.statuses.push(status);
    });
  }

  /** Keeps new webhooks back until `release`. */
  hold(): void {
    this.held ??= [];
  }

  /** Sends what was held. `arrange` may reorder, repeat or drop deliveries. */
  release(arrange: (held: Delivery[]) => Delivery[] = (held) => held): void {
    const held = this.held ?? [];
    this.held = undefined;
    for (const delivery of arrange(held)) this.deliver(delivery);
  }

  /** Resolves when nothing is in flight. Held deliveries are not. */
  async drained(): Promise<void> {
    for (let seen: Promise<void> | undefined; seen !== this.last; await seen) seen = this.last;
  }
}
