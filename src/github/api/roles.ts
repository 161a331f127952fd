import type { Role } from "../types.ts";
import type { Connection } from "./connection.ts";
import { unlessMissing, unlessRefused } from "./errors.ts";

/** Each includes the ones before it. */
const WRITERS: readonly Role[] = ["write", "maintain", "admin"];

export function canWrite(role: Role): boolean {
  return WRITERS.includes(role);
}

/** `role_name` may be an organisation's own invention, so it only ever refines `permission`. */
export async function readRole({ octokit, at }: Connection, username: string): Promise<Role> {
  const answer = await octokit.rest.repos.getCollaboratorPermissionLevel({ ...at, username }).catch(unlessMissing);
  switch (answer?.data.permission) {
    case "admin":
      return "admin";
    case "maintain":
      return "maintain";
    case "write":
      return answer.data.role_name === "maintain" ? "maintain" : "write";
    case "read":
      return answer.data.role_name === "triage" ? "triage" : "read";
    default:
      return "none";
  }
}

/** Where several layers list approvers, an entry can be like `admin & @org/team`, all of which must hold. */
export function conditionsOf(approver: string): string[] {
  return approver.split(" & ");
}

export async function isApprover(
  connection: Connection,
  login: string,
  approvers: readonly string[],
): Promise<boolean> {
  const role = await readRole(connection, login);
  if (!canWrite(role)) return false;
  const entries = approvers.map((entry) => conditionsOf(entry.toLowerCase()));
  const held = [...WRITERS.slice(0, WRITERS.indexOf(role) + 1), `@${login.toLowerCase()}`];
  const unmet = entries.map((conditions) => conditions.filter((condition) => !held.includes(condition)));
  const inTeam = async (condition: string): Promise<boolean> => {
    const [, org, team] = /^@([\w.-]+)\/([\w.-]+)$/.exec(condition) ?? [];
    return Boolean(org && team && (await isMember(connection, org, team, login)));
  };
  // GitHub is asked about teams only where nothing else settles it.
  for (const conditions of unmet.sort((a, b) => a.length - b.length)) {
    if ((await Promise.all(conditions.map(inTeam))).every(Boolean)) return true;
  }
  return false;
}

/** Someone who is only invited is `pending`. Without the `members` permission, GitHub refuses to say. */
async function isMember({ octokit }: Connection, org: string, team_slug: string, username: string): Promise<boolean> {
  const answer = await octokit.rest.teams.getMembershipForUserInOrg({ org, team_slug, username }).catch(unlessRefused);
  return answer?.data.state === "active";
}
