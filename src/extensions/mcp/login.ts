import { createHash, randomUUID } from "node:crypto";
import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { auth, type OAuthClientProvider, type OAuthDiscoveryState } from "@modelcontextprotocol/sdk/client/auth.js";
import type { OAuthClientInformationMixed, OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";
import type { FetchLike } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { RemoteServer } from "../../config/schema/mcp.ts";
import { stateFolder } from "../../session/state-folder.ts";

interface Stored {
  readonly version: 1;
  redirect: string;
  client?: OAuthClientInformationMixed;
  discovery?: OAuthDiscoveryState;
  tokens?: OAuthTokens;
}

export interface Visit {
  /** Where the browser is sent back to. */
  readonly redirect: string;
  readonly resourceMetadataUrl?: URL;
  readonly scope?: string;
  /** Has the operator open the address, and resolves to the code that comes back with this `state`. */
  authorise(address: URL, state: string): Promise<string>;
}

/** By file. A refresh token may be good for one use, so the runs of a process take turns with it. */
const renewals = new Map<string, Promise<unknown>>();

export function usesOAuth({ oauth, headers }: RemoteServer): boolean {
  return oauth !== false && !Object.keys(headers).some((name) => /^authorization$/i.test(name));
}

/** The operator's OAuth sign-in to one server, kept in a file that only the worker's user can read. */
export class Login {
  readonly file: string;
  readonly #server: RemoteServer;
  readonly #fetch: FetchLike;
  readonly #secrets = new Set<string>();

  constructor(server: RemoteServer, fetch: FetchLike, env: NodeJS.ProcessEnv) {
    // Named for the address too, so that a server that has moved is not sent the old one's tokens.
    const id = createHash("sha256").update(`${server.name}\n${server.url}`).digest("hex").slice(0, 32);
    this.file = join(stateFolder(env), "mcp", `${id}.json`);
    this.#server = server;
    this.#fetch = fetch;
  }

  /** Every credential that has been read so far. */
  secrets(): string[] {
    return [...this.#secrets];
  }

  async token(): Promise<string | undefined> {
    return (await this.#read())?.tokens?.access_token;
  }

  /** A token in place of one that was refused. It gives nothing when the operator has to sign in again. */
  async renew(refused: string): Promise<string | undefined> {
    const turn = (renewals.get(this.file) ?? Promise.resolve()).then(async () => {
      const stored = await this.#read();
      if (stored?.tokens?.access_token !== refused || !stored.tokens.refresh_token) return;
      await auth(this.#provider(stored), { serverUrl: this.#server.url, fetchFn: this.#fetch });
    });
    // It also fails where another process has just renewed it, and then the file has the new one.
    const over = turn.catch(() => {});
    renewals.set(this.file, over);
    await over;
    const token = await this.token();
    return token === refused ? undefined : token;
  }

  /** An earlier sign-in is replaced only once this one has succeeded. */
  async signIn({ redirect, authorise, resourceMetadataUrl, scope: asked }: Visit): Promise<void> {
    const state = randomUUID();
    let authorizationCode: string | undefined;
    const provider: OAuthClientProvider = {
      ...this.#provider({ version: 1, redirect }),
      state: () => state,
      async redirectToAuthorization(address) {
        authorizationCode = await authorise(address, state);
      },
    };
    const { scope = asked } = this.#server.oauth || {};
    const options = { serverUrl: this.#server.url, fetchFn: this.#fetch, resourceMetadataUrl, scope };
    await auth(provider, options);
    await auth(provider, { ...options, authorizationCode });
  }

  #provider(stored: Stored): OAuthClientProvider {
    const { clientId, clientSecret } = this.#server.oauth || {};
    let verifier = "";
    return {
      redirectUrl: stored.redirect,
      clientMetadata: {
        client_name: "Countersign",
        redirect_uris: [stored.redirect],
        grant_types: ["authorization_code", "refresh_token"],
        response_types: ["code"],
        token_endpoint_auth_method: "none",
      },
      clientInformation: () => (clientId ? { client_id: clientId, client_secret: clientSecret } : stored.client),
      saveClientInformation: (client) => void Object.assign(stored, clientId ? {} : { client }),
      discoveryState: () => stored.discovery,
      saveDiscoveryState: (discovery) => void Object.assign(stored, { discovery }),
      tokens: () => stored.tokens,
      saveTokens: (tokens) => this.#write({ ...stored, tokens }),
      codeVerifier: () => verifier,
      saveCodeVerifier(value) {
        verifier = value;
      },
      // A run has nobody to send there.
      redirectToAuthorization() {},
    };
  }

  /** A file that cannot be read is no sign-in. */
  async #read(): Promise<Stored | undefined> {
    const stored: Stored | undefined = await readFile(this.file, "utf8")
      .then(JSON.parse)
      .catch(() => undefined);
    if (stored?.version !== 1) return undefined;
    const { tokens, client } = stored;
    for (const secret of [tokens?.access_token, tokens?.refresh_token, tokens?.id_token, client?.client_secret]) {
      if (secret) this.#secrets.add(secret);
    }
    return stored;
  }

  async #write(stored: Stored): Promise<void> {
    const draft = `${this.file}.${randomUUID()}`;
    await mkdir(dirname(this.file), { recursive: true, mode: 0o700 });
    await writeFile(draft, JSON.stringify(stored), { mode: 0o600 });
    await rename(draft, this.file);
  }
}
