import type { Charge } from "../session/events.ts";
import type { Usage } from "../session/messages.ts";

const TOKEN_KINDS: readonly (readonly [keyof Usage, string])[] = [
  ["input", "in"],
  ["output", "out"],
  ["reasoning", "reasoning"],
  ["cacheRead", "read from cache"],
  ["cacheWrite", "written to cache"],
];

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

export function tokens(replies: readonly Charge[]): string {
  const used = TOKEN_KINDS.flatMap(([kind, label]) => {
    const total = replies.reduce((sum, reply) => sum + reply.usage[kind], 0);
    return total > 0 ? `${total.toLocaleString("en-US")} ${label}` : [];
  });
  return used.join(", ") || "none reported";
}
