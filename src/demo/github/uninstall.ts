import { installationJson, nodeId, userJson } from "./json/accounts.ts";
import { account, found, fullName, type Hub, type Installation, type Json, type Repository } from "./state.ts";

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

function envelope(hub: Hub, installation: Installation, action: string): Json {
  return {
    action,
    installation: installationJson(hub, installation),
    requester: null,
    sender: userJson(hub, account(hub, "maintainer")),
  };
}
