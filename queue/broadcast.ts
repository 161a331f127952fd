import { EventEmitter } from "node:events";
import type { Redis } from "ioredis";
import type { Delta } from "../src/session/messages.ts";

export type ChildDelta = Delta & { readonly child?: string };

/** The journal has reached `position`, and `deltas` have streamed since. */
export interface News {
  readonly position: number;
  readonly deltas: readonly ChildDelta[];
}

/** Carries news of a session from its worker to whoever watches it. Any of it may be lost. */
export interface Broadcast {
  /** Resolves to whether anyone heard. It never rejects. */
  publish(session: string, news: News): Promise<boolean>;
  /** A call without news says that some may have been missed. Returns the way to stop. */
  subscribe(session: string, listener: (news?: News) => void): () => void;
}

export function localBroadcast(): Broadcast {
  const listeners = new EventEmitter().setMaxListeners(0);
  return {
    publish: async (session, news) => listeners.emit(session, news),
    subscribe(session, listener) {
      listeners.on(session, listener);
      return () => listeners.off(session, listener);
    },
  };
}

/** A connection that subscribes can do nothing else, so it takes two. */
export function redisBroadcast(publisher: Redis, subscriber: Redis, prefix: string): Broadcast {
  const listeners = new EventEmitter().setMaxListeners(0);
  const channelOf = (session: string): string => `${prefix}:news:${session}`;
  subscriber.on("message", (channel, message) => listeners.emit(channel, JSON.parse(message)));
  return {
    publish: (session, news) => publisher.publish(channelOf(session), JSON.stringify(news)).then(Boolean, () => false),
    subscribe(session, listener) {
      const channel = channelOf(session);
      listeners.on(channel, listener);
      // The connection reports its own outages.
      subscriber.subscribe(channel).then(
        () => listener(),
        () => {},
      );
      return () => {
        listeners.off(channel, listener);
        if (listeners.listenerCount(channel) === 0) subscriber.unsubscribe(channel).catch(() => {});
      };
    },
  };
}
