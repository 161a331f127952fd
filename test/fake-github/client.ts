import { afterAll, afterEach } from "vitest";
import { startCheckedGitHub } from "../support/fake-github.ts";

let github: Awaited<ReturnType<typeof startCheckedGitHub>>;

/** Starts the fake that this test file calls. */
export async function fakeForFile() {
  github = await startCheckedGitHub();
  afterEach(() => github.verify());
  afterAll(() => github.close());
  return github;
}

/** Calls the fake as `api("POST pulls", body)` for a path in the repository, or `api("GET /user")`. */
export function client(repo, token = github.mintToken()) {
  return async (line, body?) => {
    const [method, path] = line.split(" ");
    const url = github.url + (path.startsWith("/") ? path : `/repos/${repo.fullName}/${path}`);
    const response = await fetch(url, {
      method,
      headers: { authorization: `Bearer ${token}` },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, headers: response.headers, text, json: text ? JSON.parse(text) : undefined };
  };
}

/** The webhooks that `act` causes, as `event.action`. */
export async function eventsOf(act) {
  const before = github.webhooks.deliveries.length;
  await act();
  return github.webhooks.deliveries.slice(before).map(({ event, payload }) => `${event}.${payload.action}`);
}
