import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { createInterface } from "node:readline";
import { extractWWWAuthenticateParams } from "@modelcontextprotocol/sdk/client/auth.js";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import { mcpOf, type RemoteServer } from "../../config/schema/mcp.ts";
import { guardedFetch } from "../../extensions/mcp/fetch.ts";
import { Login, usesOAuth } from "../../extensions/mcp/login.ts";
import { openWeb } from "../../sandbox/egress/web.ts";
import { createRedactor } from "../../transcript/redact.ts";
import { UsageError } from "../exit.ts";
import { readOperator } from "../operator.ts";
import { printable } from "../terminal.ts";

const CALLBACK_PORT = 19_876;
const PATIENCE_MINUTES = 10;

/** `countersign mcp login`. */
export async function logIn(name: string, env: NodeJS.ProcessEnv): Promise<void> {
  const { settings, secrets } = await readOperator(env);
  const candidates = (mcpOf(settings)?.servers ?? []).filter((server) => "url" in server).filter(usesOAuth);
  const server = candidates.find((each) => each.name === name);
  if (!server) {
    const names = candidates.map((each) => each.name).join(", ") || "none";
    throw new UsageError(`Name a server that can use OAuth, from the file in COUNTERSIGN_CONFIG. It has: ${names}.`);
  }
  const fetch = guardedFetch(openWeb({ env, private: settings.egress?.private ?? [] }));
  const login = new Login(server, fetch, env);
  const { callbackPort = CALLBACK_PORT } = server.oauth || {};
  const redirect = `http://127.0.0.1:${callbackPort}/callback`;
  const listener = createServer().listen(callbackPort, "127.0.0.1");
  await once(listener, "listening").catch((cause) => {
    throw new UsageError(`Port ${callbackPort} cannot be used (${cause.code}). Set oauth.callbackPort.`, { cause });
  });
  try {
    await login.signIn({
      ...(await challengeOf(server, fetch)),
      redirect,
      authorise(address, state) {
        console.log(`Open this address, and approve:\n${address}`);
        console.log("If the browser is on another machine, paste here the address that it ends up at.");
        return codeFrom(listener, redirect, state);
      },
    });
    console.log(printable(`Signed in to ${name}. The tokens are in ${login.file}.`));
  } catch (cause) {
    const reason = createRedactor(secrets).text((cause as Error).message);
    const advice = /registration/i.test(reason)
      ? `\nneeds_client_registration: register a client that redirects to ${redirect}, and set oauth.clientId.`
      : "";
    throw new Error(`The sign-in to ${name} failed: ${reason.slice(0, 500)}${advice}`, { cause });
  } finally {
    listener.close().closeIdleConnections();
  }
}

/** A server's refusal may say where its sign-in is described, and which scope it wants. */
async function challengeOf(
  { url, headers }: RemoteServer,
  fetch: FetchLike,
): Promise<{ resourceMetadataUrl?: URL; scope?: string }> {
  const response = await fetch(url, {
    method: "POST",
    headers: { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
  });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

/** From the browser's request or from a pasted address, whichever first carries this `state`. */
function codeFrom(listener: Server, redirect: string, state: string): Promise<string> {
  const pasted = createInterface({ input: process.stdin });
  return new Promise<string>((resolve, reject) => {
    const take = (address: string): string | undefined => {
      const query = URL.canParse(address, redirect) ? new URL(address, redirect).searchParams : undefined;
      if (query?.get("state") !== state) return "That address does not belong to this sign-in.";
      const code = query.get("code");
      if (code) resolve(code);
      else reject(new Error(query.get("error_description") ?? query.get("error") ?? "No code came back."));
      return undefined;
    };
    listener.on("request", (request, response) => {
      const problem = take(request.url ?? "");
      response.writeHead(problem ? 400 : 200, { "content-type": "text/plain", connection: "close" });
      response.end(problem ?? "You can go back to the terminal.");
    });
    pasted.on("line", (line) => {
      const problem = take(line.trim());
      if (problem) console.error(problem);
    });
    const late = new Error(`Nobody approved it within ${PATIENCE_MINUTES} minutes.`);
    setTimeout(reject, PATIENCE_MINUTES * 60_000, late).unref();
  }).finally(() => pasted.close());
}
