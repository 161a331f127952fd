import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import type { Octokit } from "@octokit/rest";
import pino from "pino";
import { Probot } from "probot";
import { parse } from "yaml";
import { statusOf } from "../github/api/errors.ts";
import { openHttp } from "../github/api/http.ts";
import { WEBHOOK_PATH } from "../server/webhooks.ts";
import { type Check, type Finding, fail, ok, skip, warn } from "./check.ts";
import { settingsOf } from "./settings.ts";

/** What an App asks for, or what an installation has accepted. */
interface Access {
  readonly permissions: Readonly<Record<string, string | undefined>>;
  readonly events: readonly string[];
}

const LEVELS = ["read", "write", "admin"];
const PATIENCE = { timeoutMs: 30_000, backoffMs: 100 };
const MAX_NAMED = 10;
const IF_SILENT = "Check GITHUB_API_URL, and that this machine can reach it.";

/** They only read, as the App itself. */
export function githubChecks(env: NodeJS.ProcessEnv): Check[] {
  let signedIn: { octokit: Octokit; app: Access } | undefined;
  const asApp = (name: string, run: (octokit: Octokit, app: Access) => Promise<Finding | Finding[]>): Check => ({
    name,
    ifSilent: IF_SILENT,
    run: async () => (signedIn ? run(signedIn.octokit, signedIn.app) : skip("It needs credentials that work.")),
  });

  return [
    {
      name: "credentials",
      ifSilent: IF_SILENT,
      async run(signal) {
        const octokit = await connect(env);
        const { data } = await octokit.rest.apps.getAuthenticated({ request: { signal } }).catch(explainRefusal);
        if (!data?.slug) return fail("The answer names no App. Set GITHUB_API_URL to the root of GitHub's REST API.");
        signedIn = { octokit, app: data };
        return ok(`Signed in as the App ${data.slug}.`);
      },
    },
    asApp("permissions", checkPermissions),
    asApp("installations", checkInstallations),
    asApp("webhook", checkWebhook),
  ];
}

async function connect(env: NodeJS.ProcessEnv): Promise<Octokit> {
  const { app, githubApiUrl } = settingsOf("app", env);
  if (!app) {
    throw new Error(
      "There are none. Set APP_ID, PRIVATE_KEY and WEBHOOK_SECRET, or run `countersign serve` and register at the address that it prints.",
    );
  }
  const log = pino({ level: "silent" });
  const signer = await new Probot({ appId: app.id, privateKey: app.privateKey, baseUrl: githubApiUrl, log }).auth();
  const token = async (): Promise<string> => ((await signer.auth({ type: "app" })) as { token: string }).token;
  return openHttp(githubApiUrl, token, { patience: PATIENCE }).octokit;
}

function explainRefusal(cause: Error): never {
  const status = statusOf(cause);
  const advice =
    status === 401 || /integration/i.test(cause.message)
      ? "Check that APP_ID and PRIVATE_KEY belong to one App, and that this machine's clock is right."
      : IF_SILENT;
  throw new Error(`Cannot sign in as the App (${cause.message.slice(0, 300)}). ${advice}`, { cause });
}

async function checkPermissions(_: Octokit, app: Access): Promise<Finding> {
  const manifest = parse(await readFile(createRequire(import.meta.url).resolve("#root/app.yml"), "utf8"));
  const missing = lacking(app, { permissions: manifest.default_permissions, events: manifest.default_events });
  if (!missing) return ok("The App has every permission and event in app.yml.");
  return fail(`The App lacks ${missing}. Add each under Permissions & events on the App's settings page.`);
}

async function checkInstallations(octokit: Octokit, app: Access): Promise<Finding[]> {
  const installations = await octokit.paginate(octokit.rest.apps.listInstallations, { per_page: 100 }).catch(unread);
  if (!Array.isArray(installations)) return [installations];
  if (installations.length === 0) return [warn("There are none. Choose Install App on the App's settings page.")];

  const problems = installations.flatMap((installation) => {
    const owner = installation.account?.login ?? `Installation ${installation.id}`;
    if (installation.suspended_at) return warn(`${owner} has suspended the App. An owner can unsuspend it.`);
    const missing = lacking(installation, app);
    return missing
      ? fail(`${owner} has not accepted ${missing}. Have an owner accept at ${installation.html_url}`)
      : [];
  });
  if (problems.length === 0) return [ok(`${installations.length}, with all that the App asks for.`)];
  const rest = problems.splice(MAX_NAMED);
  const kind = rest.some(({ status }) => status === "fail") ? fail : warn;
  return rest.length > 0 ? [...problems, kind(`And ${rest.length} more.`)] : problems;
}

async function checkWebhook(octokit: Octokit): Promise<Finding> {
  const response = await octokit.rest.apps.getWebhookConfigForApp().catch(unread);
  if (!("data" in response)) return response;
  const { url = "", content_type: type, secret } = response.data;
  const where = "under Webhook on the App's settings page";
  if (!secret) return fail(`It has no secret, so every delivery is refused. Enter WEBHOOK_SECRET ${where}.`);
  if (type !== "json") return fail('It sends forms. Set `content_type` to "json" with PATCH /app/hook/config.');
  // The address is not shown: a relay's is a secret.
  if (!URL.parse(url)?.pathname.endsWith(WEBHOOK_PATH)) {
    return warn(`Its address does not end in ${WEBHOOK_PATH}. Unless a relay passes it on, change it ${where}.`);
  }
  return ok("It has an address and a secret. GitHub does not say whether that is WEBHOOK_SECRET.");
}

function unread({ message }: Error): Finding {
  return warn(`GitHub did not say (${message.slice(0, 300)}). Look on the App's settings page.`);
}

/** Names what `wanted` has and `given` has not. Empty when that is nothing. */
function lacking(given: Partial<Access>, wanted: Partial<Access>): string {
  const rank = (level = ""): number => LEVELS.indexOf(level);
  const permissions = Object.entries(wanted.permissions ?? {})
    .filter(([name, level]) => rank(given.permissions?.[name]) < rank(level))
    .map(([name, level]) => `${name}: ${level}`);
  const events = (wanted.events ?? []).filter((event) => !given.events?.includes(event));
  return [...permissions, ...events.map((event) => `the event ${event}`)].join(", ");
}
