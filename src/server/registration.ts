import { randomBytes, randomUUID } from "node:crypto";
import { open, readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { Hono } from "hono";
import { html } from "hono/html";
import { secureHeaders } from "hono/secure-headers";
import { ProbotOctokit } from "probot";
import { parse } from "yaml";
import { isOperator } from "./api/auth.ts";
import type { Settings } from "./settings.ts";
import { WEBHOOK_PATH } from "./webhooks.ts";

type Html = ReturnType<typeof html>;

/**
 * Probot's registration: GitHub's manifest flow at `/probot`, ending with the credentials in `.env`. Probot's own
 * handler for it reads app.yml from the working directory, opens a channel on smee.io and checks no `state`.
 * Whoever registers an App gets the worker and its model key, so only `path`, which has a token, opens the page.
 */
export async function openRegistration(settings: Settings): Promise<{ routes: Hono; path: string }> {
  const manifest = parse(await readFile(createRequire(import.meta.url).resolve("#root/app.yml"), "utf8"));
  // Without it, any page that the operator visits could have this server adopt a stranger's App.
  const state = randomUUID();
  const token = randomBytes(16).toString("hex");
  let registered = false;

  const routes = new Hono()
    .use(secureHeaders())
    .get("/", (c) => c.redirect("/probot"))
    .get("/healthz", (c) => c.json({ status: "unregistered" }))
    .get("/readyz", (c) => c.json({ status: "unregistered" }, 503))
    .post(WEBHOOK_PATH, (c) => c.text("The App has no credentials. Register it at /probot, then restart.\n", 503))
    .get("/probot", (c) => {
      if (!isOperator({ apiToken: token }, `Bearer ${c.req.query("token")?.trim() ?? ""}`)) {
        return c.html(
          page(html`<form method="get">
            <p><label>Enter the token that this server printed to its console when it started:
              <input name="token" required autocomplete="off"></label></p>
            <button>Continue</button>
          </form>`),
          403,
        );
      }
      c.header("cache-control", "no-store");
      const scheme = c.req.header("x-forwarded-proto")?.startsWith("https") ? "https" : "http";
      const host = c.req.header("x-forwarded-host")?.split(",")[0] ?? new URL(c.req.url).host;
      const origin = settings.publicUrl ?? `${scheme}://${host}`;
      const webhook = origin + WEBHOOK_PATH;
      const filled = {
        url: origin,
        ...manifest,
        hook_attributes: { url: webhook },
        redirect_url: `${origin}/probot/setup`,
      };
      return c.html(
        page(html`<p>GitHub will send webhooks to <code>${webhook}</code>. If it cannot reach that address, open this
          page through your public address instead.</p>
          <form method="post" action="${newAppUrl(settings)}?state=${state}">
            <input type="hidden" name="manifest" value="${JSON.stringify(filled)}">
            <button>Register GitHub App</button>
          </form>
          <p>For an App that exists, set APP_ID, PRIVATE_KEY and WEBHOOK_SECRET, and restart.</p>`),
      );
    })
    .get("/probot/setup", async (c) => {
      const code = c.req.query("code");
      if (registered) return c.text("An App is registered. Restart Countersign to use it.\n", 409);
      if (!code || c.req.query("state") !== state) return c.text("Begin the registration at /probot.\n", 400);
      const url = await saveCredentials(code, settings);
      registered = true;
      return c.html(
        page(html`<p>The App is registered, and its credentials are in <code>.env</code>. Restart Countersign, then
          <a href="${url}/installations/new">install the App</a> on your repositories.</p>`),
      );
    })
    .onError((error, c) => c.text(`The registration failed: ${error.message}\nBegin again at /probot.\n`, 502));
  return { routes, path: `/probot?token=${token}` };
}

/** Trades the code for the App's credentials, and gives the address of the App's page. */
async function saveCredentials(code: string, { envFile, githubApiUrl }: Settings): Promise<string> {
  // The code works once, so the file must prove writable first.
  const file = await open(envFile, "a", 0o600);
  try {
    await file.chmod(0o600);
    const octokit = new ProbotOctokit({
      baseUrl: githubApiUrl,
      retry: { enabled: false },
      throttle: { enabled: false },
    });
    const { data: app } = await octokit.request("POST /app-manifests/{code}/conversions", { code });
    const key = Buffer.from(app.pem).toString("base64");
    await file.appendFile(`\nAPP_ID=${app.id}\nPRIVATE_KEY=${key}\nWEBHOOK_SECRET=${app.webhook_secret ?? ""}\n`);
    return app.html_url;
  } finally {
    await file.close();
  }
}

function newAppUrl({ githubApiUrl, organization }: Settings): string {
  const { protocol, host } = new URL(githubApiUrl);
  const owner = organization ? `/organizations/${encodeURIComponent(organization)}` : "";
  return `${protocol}//${host.replace(/^api\./, "")}${owner}/settings/apps/new`;
}

function page(content: Html): Html {
  return html`<!doctype html>
    <html lang="en">
      <meta charset="utf-8">
      <meta name="viewport" content="width=device-width">
      <meta name="color-scheme" content="light dark">
      <title>Set up Countersign</title>
      <body style="font: 1rem/1.5 system-ui; max-width: 40rem; margin: 4rem auto; padding: 0 1rem">
        <h1>Set up Countersign</h1>
        ${content}
      </body>
    </html>`;
}
