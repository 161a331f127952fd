import type { Connection } from "./connection.ts";
import { unlessMissing } from "./http.ts";
import type { Role } from "./types.ts";

export function canWrite(role: Role): boolean {
  return role === "admin" || role === "maintain" || role === "write";
}

/** `role_name` may be an organisation's own invention, so it only ever refines `permission`. */
export async function readRole({ octokit, at }: Connection, username: string): Promise<Role> {
  const answer = await octokit.rest.repos.getCollaboratorPermissionLevel({ ...at, username }).catch(unlessMissing);
  switch (answer?.data.permission) {
    case "admin":
      return "admin";
    case "write":
      return answer.data.role_name === "maintain" ? "maintain" : "write";
    case "read":
      return answer.data.role_name === "triage" ? "triage" : "read";
    default:
      return "none";
  }
}
