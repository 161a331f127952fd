import { fields, links, nodeId, userJson } from "./json/accounts.ts";
import {
  account,
  found,
  fullName,
  type Hub,
  type Installation,
  type Json,
  type Repository,
  timestamp,
} from "./state.ts";

/** Takes one repository out of its installation. Gives the way to add it again. */
export function deselect(hub: Hub, repository: Repository): () => void {
  const installation = found(repository.installation);
  repository.installation = undefined;
  hub.webhooks.emit("installation_repositories", {
    ...envelope(hub, installation, "removed"),
    repository_selection: "selected",
    repositories_added: [],
    repositories_removed: [brief(repository)],
  });
  return () => {
    repository.installation = installation;
  };
}

export function uninstall(hub: Hub, installation: Installation): void {
  const repositories = hub.repositories.filter((each) => each.installation === installation);
  for (const repository of repositories) repository.installation = undefined;
  hub.installations.splice(hub.installations.indexOf(installation), 1);
  hub.webhooks.emit("installation", {
    ...envelope(hub, installation, "deleted"),
    repositories: repositories.map(brief),
  });
}

function brief(repository: Repository): Json {
  const { id, name } = repository;
  return { id, name, node_id: nodeId(repository), full_name: fullName(repository), private: repository.private };
}

function envelope(hub: Hub, { id, owner, permissions }: Installation, action: string): Json {
  const installation = {
    id,
    permissions,
    account: userJson(hub, owner),
    app_id: hub.app.id,
    app_slug: hub.app.slug,
    target_id: owner.id,
    target_type: owner.type,
    repository_selection: "selected",
    events: [],
    ...links(`${hub.url}/app/installations/${id}`, "access_tokens html repositories"),
    ...fields("created_at updated_at", timestamp(0)),
    ...fields("single_file_name suspended_by suspended_at", null),
  };
  return { action, installation, requester: null, sender: userJson(hub, account(hub, "maintainer")) };
}
