import type { EventEmitter } from "node:events";
import type { JobsOptions, WorkerOptions } from "bullmq";
import type { Database } from "../src/store/database.ts";
import type { Broadcast } from "./broadcast.ts";

export const QUEUE_NAMES = ["events", "errands", "runs"] as const;
export type QueueName = (typeof QUEUE_NAMES)[number];

/** The store, and BullMQ on whatever goes with it. */
export interface Backend {
  readonly database: Database;
  readonly broadcast: Broadcast;
  producer(name: QueueName): Producer;
  consumer<Data>(name: QueueName, process: (job: { data: Data }) => Promise<void>, options: Tuning): Endpoint;
  /** Rejects unless the queues' server answers. Absent where they live in the store. */
  ping?(): Promise<unknown>;
  /** Upkeep that is worth doing now and then. */
  tidy?(): Promise<void>;
  /** Closes the store and the connections, after the endpoints. */
  close(): Promise<void>;
}

export type Tuning = Pick<WorkerOptions, "concurrency" | "lockDuration" | "stalledInterval" | "runRetryDelay">;

export interface Endpoint extends Pick<EventEmitter, "on"> {
  close(): Promise<void>;
}

export interface Producer extends Endpoint {
  addBulk(jobs: Job[]): Promise<unknown>;
}

export interface Job {
  readonly name: string;
  readonly data: object;
  readonly opts: JobsOptions;
}
