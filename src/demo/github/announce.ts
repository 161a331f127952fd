import { nodeId, repositoryJson, userJson } from "./json/accounts.ts";
import type { Change, Hub, Json } from "./state.ts";

/** Tells the listeners of a change and, given the rest of a payload, sends its webhook. */
export function announce(hub: Hub, change: Change, payload?: Json): void {
  for (const listener of hub.listeners) listener(change);
  const { installation } = change.repository;
  if (!payload || !installation) return;
  hub.webhooks.emit(change.event, {
    action: change.action,
    ...payload,
    repository: repositoryJson(hub, change.repository),
    sender: userJson(hub, change.by),
    installation: { id: installation.id, node_id: nodeId(installation) },
  });
}
