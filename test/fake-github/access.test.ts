import { createPrivateKey, generateKeyPairSync } from "node:crypto";
import { sign } from "hono/jwt";
import { ProbotOctokit } from "probot";
import { expect, test } from "vitest";
import { client, fakeForFile } from "./client.ts";

const github = await fakeForFile();

const repo = github.createRepository({ private: true, roles: { lead: "maintain", sorter: "triage" } });
const other = github.createRepository();
const tokens = `POST /app/installations/${repo.installation}/access_tokens`;

function jwt({ key = createPrivateKey(github.app.privateKey), iss = github.app.id, lasts = 540 } = {}) {
  const now = Math.floor(Date.now() / 1000);
  return sign(
    { iss: `${iss}`, iat: now - 60, exp: now + lasts },
    key.export({ type: "pkcs8", format: "pem" }),
    "RS256",
  );
}

test("Probot's client signs in as the App and as an installation", async () => {
  const auth = { appId: github.app.id, privateKey: github.app.privateKey, installationId: repo.installation };
  const octokit = new ProbotOctokit({ baseUrl: github.url, auth, throttle: { enabled: false } });
  expect((await octokit.rest.apps.getAuthenticated()).data.slug).toBe("countersign");
  expect((await octokit.rest.repos.get({ owner: repo.owner, repo: repo.name })).data.clone_url).toBe(repo.cloneUrl);
  expect((await octokit.rest.users.getByUsername({ username: "countersign[bot]" })).data.type).toBe("Bot");
});

test.for([
  ["another key", { key: generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey }],
  ["another App", { iss: 1 }],
  ["too long a life", { lasts: 700 }],
  ["no life left", { lasts: -5 }],
])("a JWT with %s is refused", async ([, options]) => {
  expect((await client(repo, await jwt(options))(tokens)).status).toBe(401);
});

test("a token is narrowed to what was asked for, and lasts an hour", async () => {
  const { number } = repo.createIssue();
  const { json } = await client(repo, await jwt())(tokens, {
    repository_ids: [repo.id],
    permissions: { issues: "read" },
  });
  expect(json.token).toMatch(/^ghs_4242_[\w-]+\.[\w-]+\.[\w-]+$/);
  expect(json.token.length).toBeGreaterThan(500);
  const api = client(repo, json.token);
  expect((await api(`GET issues/${number}`)).status).toBe(200);
  expect((await api(`POST issues/${number}/comments`, { body: "Hello" })).status).toBe(403);
  expect((await api("GET pulls")).status).toBe(403);
  expect((await api(`GET /repos/${other.fullName}`)).status).toBe(404);
  github.advanceClock(61 * 60_000);
  expect((await api(`GET issues/${number}`)).json.message).toBe("Bad credentials");
});

test("a token cannot be wider than its installation, and can be revoked", async () => {
  const app = client(repo, await jwt());
  expect((await app(tokens, { permissions: { workflows: "write" } })).status).toBe(422);
  expect((await app(tokens, { repositories: ["missing"] })).status).toBe(422);
  const api = client(repo, (await app(tokens)).json.token);
  expect((await api("DELETE /installation/token")).status).toBe(204);
  expect((await api("GET issues")).status).toBe(401);
});

test("only a person's token has a user", async () => {
  expect((await client(repo)("GET /user")).status).toBe(403);
  expect((await client(repo, github.mintToken({ as: "maintainer" }))("GET /user")).json.login).toBe("maintainer");
});

test.for([
  ["maintainer", 200, "write", "write"],
  ["lead", 200, "write", "maintain"],
  ["sorter", 200, "read", "triage"],
  ["stranger", 200, "none", ""],
  ["updater[bot]", 200, "none", ""],
  ["Copilot", 404, undefined, undefined],
])("the permission of %s", async ([by, ...expected]) => {
  repo.createIssue({ by });
  const { status, json } = await client(repo)(`GET collaborators/${encodeURIComponent(by)}/permission`);
  expect([status, json.permission, json.role_name]).toEqual(expected);
});
