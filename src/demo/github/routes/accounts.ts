import { profileJson, repositoryJson, userJson } from "../json/accounts.ts";
import { roleOf } from "../repositories.ts";
import { inRepository, type Routes } from "../rest.ts";
import { type Account, found, type Hub, Refusal, type Role } from "../state.ts";
import { allows, authenticate } from "../tokens.ts";

const FOLDED_ROLES: Partial<Record<Role, Role>> = { maintain: "write", triage: "read" };

export const accountRoutes: Routes = {
  "GET /user": ({ hub, credential }) => {
    const { account } = authenticate(hub, credential);
    if (account.type === "Bot") throw new Refusal(403, "Resource not accessible by integration");
    return { json: { ...profileJson(hub, account), user_view_type: "public" } };
  },

  "GET /users/{username}": ({ hub, credential, params }) => {
    if (credential) authenticate(hub, credential);
    return { json: profileJson(hub, found(userNamed(hub, params.username))) };
  },

  "GET /orgs/{org}/teams/{team_slug}/memberships/{username}": ({ hub, credential, params, url }) => {
    const { permissions } = authenticate(hub, credential);
    if (!allows(permissions, "members", "read")) throw new Refusal(403, "Resource not accessible by integration");
    const team = found(hub.teams.get(`${params.org}/${params.team_slug}`.toLowerCase()));
    return { json: { url: url.href, role: "member", state: found(team.get(found(userNamed(hub, params.username)))) } };
  },

  "GET /repos/{owner}/{repo}": inRepository(({ hub, repository }) => ({
    json: { ...repositoryJson(hub, repository), network_count: 0, subscribers_count: 0 },
  })),

  "GET /repos/{owner}/{repo}/collaborators/{username}/permission": inRepository(({ hub, repository, params }) => {
    const user = userNamed(hub, params.username);
    if (!user) throw new Refusal(404, `${params.username} is not a user`);
    const role = roleOf(repository, user);
    const role_name = role === "none" ? "" : role;
    return { json: { permission: FOLDED_ROLES[role] ?? role, role_name, user: { ...userJson(hub, user), role_name } } };
  }),
};

/** `Copilot` sends events, but cannot be looked up. */
function userNamed(hub: Hub, login = ""): Account | undefined {
  return login === "Copilot" ? undefined : hub.accounts.get(login.toLowerCase());
}
