import { generateKeyPair, randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { getRequestListener } from "@hono/node-server";
import { Hono } from "hono";
import { FakeRepository } from "./fake-repository.ts";
import { serveGit } from "./git-http.ts";
import { serveGraphql } from "./graphql.ts";
import { serveLfs } from "./lfs.ts";
import { RateLimits } from "./rate-limits.ts";
import { APP_PERMISSIONS, createRepository, type RepositoryOptions } from "./repositories.ts";
import { serveRoutes } from "./rest.ts";
import { accountRoutes } from "./routes/accounts.ts";
import { appRoutes } from "./routes/app.ts";
import { checkRoutes } from "./routes/checks.ts";
import { ciRoutes, serveLogs } from "./routes/ci.ts";
import { contentRoutes } from "./routes/contents.ts";
import { gitDataRoutes } from "./routes/git-data.ts";
import { historyRoutes } from "./routes/history.ts";
import { hookRoutes } from "./routes/hook.ts";
import { issueRoutes } from "./routes/issues.ts";
import { labelRoutes } from "./routes/labels.ts";
import { pullRoutes } from "./routes/pulls.ts";
import { reactionRoutes } from "./routes/reactions.ts";
import { reviewRoutes } from "./routes/reviews.ts";
import { searchRoutes } from "./routes/search.ts";
import { account, appAccount, type Change, type Hub, type Membership, type Permissions, Refusal } from "./state.ts";
import { issueToken } from "./tokens.ts";
import { type Exchange, type FaultOptions, Traffic } from "./traffic.ts";
import { Webhooks } from "./webhooks.ts";

const ROUTES = [
  searchRoutes,
  appRoutes,
  accountRoutes,
  checkRoutes,
  ciRoutes,
  contentRoutes,
  gitDataRoutes,
  historyRoutes,
  hookRoutes,
  issueRoutes,
  labelRoutes,
  reactionRoutes,
  pullRoutes,
  reviewRoutes,
];
const APP = { id: 4242, slug: "countersign" };

/** A GitHub on loopback that keeps state, serves real git repositories and refuses what the real one refuses. */
export interface FakeGitHub {
  /** The root of the REST API. */
  readonly url: string;
  readonly app: {
    readonly id: number;
    readonly slug: string;
    readonly privateKey: string;
    readonly webhookSecret: string;
  };
  /** Set `webhooks.receiver = postTo(url)` to receive them. */
  readonly webhooks: Webhooks;
  /** `limits.set()` switches on the rate limits of github.com. */
  readonly limits: RateLimits;
  /** Every REST request that was served, oldest first. */
  readonly requests: readonly Exchange[];
  createRepository(options?: RepositoryOptions): FakeRepository;
  /** Replaces the members of `org/team`. A token needs the `members` permission to see them. */
  setTeam(name: string, members: Readonly<Record<string, Membership>>): void;
  /** An hour's token, by default the App's for every repository. A workflow's is `as: "github-actions[bot]"`. */
  mintToken(options?: { repository?: { id: number }; permissions?: Permissions; as?: string }): string;
  /** Moves the clock by which tokens expire and posts are dated. */
  advanceClock(milliseconds: number): void;
  /** Fails the next request to a route, such as `POST /repos/{owner}/{repo}/pulls` or `git push`. */
  failNext(route: string, status: number, options?: FaultOptions): void;
  /** Has `answer` see every request first, git's too. What it gives stands in for GitHub's own answer. */
  intercept(answer: Traffic["intercept"]): void;
  /** Gives a function that stops listening. */
  onChange(listener: (change: Change) => void): () => void;
  /** Throws if, since the last call, an unknown route was requested or a scripted fault was left unused. */
  verify(): void;
  close(): Promise<void>;
}

/** The git repositories are kept in `folder`, which the caller removes. */
export async function startFakeGitHub({ folder }: { folder: string }): Promise<FakeGitHub> {
  const { publicKey, privateKey } = await promisify(generateKeyPair)("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs1", format: "pem" },
  });
  const webhookSecret = randomUUID();
  const server = createServer().listen(0, "127.0.0.1");
  // Git runs synchronously here, which could otherwise delay a timeout until a client is reusing its connection.
  server.keepAliveTimeout = 0;
  await once(server, "listening");

  let skew = 0;
  // GitHub's ids have outgrown 32 bits.
  let lastId = 2 ** 32;
  const hub: Hub = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    folder: resolve(folder),
    app: { ...APP, publicKey },
    accounts: new Map(),
    teams: new Map(),
    installations: [],
    tokens: new Map(),
    repositories: [],
    webhooks: new Webhooks(webhookSecret, () => hub.now()),
    listeners: new Set(),
    now: () => Date.now() + skew,
    nextId: () => ++lastId,
  };
  const bot = appAccount(hub);
  account(hub, "github-actions[bot]");
  const traffic = new Traffic();
  const limits = new RateLimits();
  server.on("request", getRequestListener(createApp(hub, traffic, limits).fetch, { overrideGlobalObjects: false }));

  return {
    url: hub.url,
    app: { ...APP, privateKey, webhookSecret },
    webhooks: hub.webhooks,
    limits,
    requests: traffic.exchanges,
    createRepository: (options = {}) => new FakeRepository(hub, createRepository(hub, options)),
    setTeam(name, members) {
      const entries = Object.entries(members).map(([login, state]) => [account(hub, login), state] as const);
      hub.teams.set(name.toLowerCase(), new Map(entries));
    },
    mintToken: ({ repository, permissions = APP_PERMISSIONS, as = bot.login } = {}) =>
      issueToken(hub, {
        account: account(hub, as),
        permissions,
        reaches: ({ id, installation }) => (repository ? id === repository.id : installation !== undefined),
      }).token,
    advanceClock(milliseconds) {
      skew += milliseconds;
    },
    failNext: (route, status, options) => traffic.failNext(route, status, options),
    intercept(answer) {
      traffic.intercept = answer;
    },
    onChange(listener) {
      hub.listeners.add(listener);
      return () => hub.listeners.delete(listener);
    },
    verify: () => traffic.verify(),
    async close() {
      await hub.webhooks.drained();
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function createApp(hub: Hub, traffic: Traffic, limits: RateLimits): Hono {
  const app = new Hono().use(async ({ req }, next) => traffic.intercept?.(req.raw) ?? next()).use(limits.guard(hub));
  for (const routes of ROUTES) serveRoutes(app, hub, traffic, routes);
  serveGit(app, hub, traffic);
  serveLfs(app, hub, traffic);
  serveLogs(app, hub, traffic);
  serveGraphql(app, hub, traffic);
  app.notFound((context) => {
    traffic.complain(`Unknown route: ${context.req.method} ${context.req.path}`);
    return context.json({ message: "Not Found" }, 404);
  });
  app.onError((error, context) => {
    // Only a refusal meant for git gets this far, and git shows plain text.
    if (error instanceof Refusal) {
      return new Response(error.message, {
        status: error.status,
        headers: { "www-authenticate": 'Basic realm="GitHub"' },
      });
    }
    // A client that was killed halfway through a request is no fault of the fake.
    if (!context.req.raw.signal.aborted) traffic.complain(`${context.req.method} ${context.req.path}: ${error.stack}`);
    return context.json({ message: "Server Error" }, 500);
  });
  return app;
}
