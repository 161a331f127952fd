import { truncate } from "../text/markdown.ts";
import type { NewIssue } from "../types.ts";
import { type Connection, isBy, MAX_BODY } from "./connection.ts";

/** Opens an issue, unless we have just opened one with this key. Resolves to its number. */
export async function ensureIssue({ octokit, at, login, createOnce }: Connection, issue: NewIssue): Promise<number> {
  const marker = `<!-- countersign:${encodeURIComponent(issue.key)} -->`;
  const body = `${truncate(issue.body, MAX_BODY - marker.length - 2)}\n\n${marker}`;
  const look = async (): Promise<number | undefined> => {
    const self = await login();
    const { data } = await octokit.rest.issues.listForRepo({ ...at, creator: self, state: "all" });
    return data.find((found) => isBy(found.user, self) && found.body?.trimEnd().endsWith(marker))?.number;
  };
  const create = async (): Promise<number> =>
    (await octokit.rest.issues.create({ ...at, title: issue.title, body })).data.number;
  return (await look()) ?? createOnce({ look, create });
}

export async function closeIssue({ octokit, at }: Connection, number: number): Promise<void> {
  await octokit.rest.issues.update({ ...at, issue_number: number, state: "closed" });
}
