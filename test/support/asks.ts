import { stringify } from "yaml";

/** A repository with this configuration, whose runs park as soon as they ask. */
export function policy(settings: object) {
  return { files: { ".github/agent.yml": stringify({ asks: { park_after: 0 }, ...settings }) } };
}

/** For commands that leave a mark outside the workspace, where the test can see it. */
export const mayLeaveMarks = policy({ permission: { external_directory: "allow" } });

/** The ids of the asks among these comments that still invite an answer. */
export function askIds(comments: string[]) {
  return comments.flatMap((body) => body.match(/\/agent approve ([0-9a-f]{8})/)?.[1] ?? []);
}
