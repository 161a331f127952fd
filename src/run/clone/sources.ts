// Where submodules and LFS content may come from. Their addresses are a repository's to choose, or a fork's.

import type { LookupAddress } from "node:dns";
import { readFileSync } from "node:fs";
import { createSecureContext, type SecureContext } from "node:tls";
import { isRelative, parseGitAddress } from "../../git/address.ts";
import type { Remote } from "../../git/remote.ts";
import type { Mirror } from "../../git/types.ts";
import type { Action } from "../../permission/rule.ts";
import { normalHost } from "../../sandbox/egress/addresses.ts";
import { guardedRoute, type Network } from "../../sandbox/egress/route.ts";
import { dispatcherFor } from "../../sandbox/egress/web.ts";
import { Outage } from "../../session/outage.ts";
import { type Access, githubRepositoryAt } from "../private-repositories.ts";

/** Its message is fit for the model and the receipt. */
export class Unavailable extends Error {}

const NETWORK_FAULT = /^(?:ECONN|ETIMEDOUT|EPIPE|EAI_AGAIN|E(?:HOST|NET)UNREACH|UND_ERR_(?:SOCKET|\w+_TIMEOUT))/;

/** For `catch`. A name that does not exist, or a bad certificate, is no outage. */
export function asOutage(cause: unknown): never {
  for (let error = cause; error instanceof Error; error = error.cause) {
    const { code = "" } = error as NodeJS.ErrnoException;
    if (NETWORK_FAULT.test(code)) throw new Outage(`The connection failed with ${code}.`, { cause });
  }
  throw cause;
}

export interface SourceOptions {
  readonly mirror: Mirror;
  /** The repository's own address. */
  readonly origin: string | undefined;
  /** Set where `origin` is on the GitHub that the operator named, which may be on a private network. */
  readonly github?: { access(fullName: string): Promise<Access> };
  /** The private hosts that may be reached. */
  readonly private: readonly string[];
  /** What the `network` rules say. */
  judge(host: string): Action;
  readonly signal: AbortSignal;
}

/** Says whether a host that the rules would ask about may be reached. */
export type Trust = (host: string) => Promise<boolean>;
export const TRUSTED: Trust = async () => true;

export interface Source {
  /** As a clone would have it for `origin`. */
  readonly url: string | undefined;
  readonly mirror: Mirror;
  /** Why it has no token, where one might have helped. */
  readonly hint?: string;
}

export class Sources {
  readonly own: Source;
  readonly signal: AbortSignal;
  readonly #options: SourceOptions;
  readonly #network: Network;
  #secureContext: SecureContext | undefined;

  constructor(options: SourceOptions) {
    this.#options = options;
    this.#network = { env: options.mirror.env, private: options.private };
    this.own = { url: options.origin, mirror: options.mirror };
    this.signal = options.signal;
  }

  /** The repository that `address` names, in a file of the one at `parent`. Nothing is fetched yet. */
  async open(address: string, parent: string | undefined, trust: Trust): Promise<Source> {
    const { mirror, origin, github, signal } = this.#options;
    const url = parseGitAddress(address, isRelative(address) ? parent : origin);
    if (!url) throw new Unavailable("Its address is not one that can be reached over HTTPS.");
    if (!origin || !github || !this.isGitHub(url)) {
      await this.#admit(url, trust);
      return {
        url: url.href,
        mirror: await mirror.related({ url: url.href, route: () => this.#route(url).catch(asOutage), signal }),
      };
    }

    const [name, own] = [url.href, origin].map((each) => githubRepositoryAt({ cloneUrl: origin }, each));
    if (!name) throw new Unavailable("Its address names no repository.");
    if (name.toLowerCase() === own?.toLowerCase()) return this.own;
    await this.#admit(url, trust);
    const access = await github.access(name);
    const remote = { url: `${url.origin}/${name}.git`, signal, ...("token" in access && access) };
    return {
      url: url.href,
      mirror: await mirror.related(remote),
      ...("refused" in access && { hint: access.refused }),
    };
  }

  isGitHub(url: URL): boolean {
    const { github, origin } = this.#options;
    return github !== undefined && origin !== undefined && url.origin === new URL(origin).origin;
  }

  /** One request. It follows no redirect, since each address has to be judged. */
  async fetch(url: URL, trust: Trust, request: Pick<RequestInit, "method" | "headers" | "body">): Promise<Response> {
    // The repository itself came from there, whatever the rules say.
    const isGitHub = this.isGitHub(url);
    if (!isGitHub) await this.#admit(url, trust);
    const { fetch } = await import("../../sandbox/egress/undici.ts");
    const listed = isGitHub ? [url.hostname] : this.#network.private;
    const dispatcher = await dispatcherFor(url, { ...this.#network, private: listed }, this.#certificates()).catch(
      asOutage,
    );
    try {
      const options = { ...request, dispatcher, redirect: "manual", signal: this.signal };
      return (await fetch(url, options as Parameters<typeof fetch>[1])) as unknown as Response;
    } catch (error) {
      return asOutage(error);
    } finally {
      // It waits for the body, which is the caller's to read or cancel.
      dispatcher.close().catch(() => {});
    }
  }

  /** A server that git trusts by the operator's setting is trusted for its LFS content too. */
  #certificates(): SecureContext | undefined {
    const file = this.#network.env.GIT_SSL_CAINFO;
    if (file) this.#secureContext ??= createSecureContext({ ca: readFileSync(file) });
    return this.#secureContext;
  }

  /** The rules come first, because a DNS query is itself a message to whoever owns the name. */
  async #admit(url: URL, trust: Trust): Promise<void> {
    const host = normalHost(url.hostname);
    if (!host || (url.protocol !== "https:" && !this.isGitHub(url))) {
      throw new Unavailable("Its address is not one that can be reached over HTTPS.");
    }
    const action = this.#options.judge(host);
    if (action === "deny") throw new Unavailable(`The \`network\` rules deny ${host}.`);
    if (action !== "allow" && !(await trust(host))) {
      throw new Unavailable(`The default branch uses nothing from ${host}, and no \`network\` rule allows it.`);
    }
  }

  async #route(url: URL): ReturnType<NonNullable<Remote["route"]>> {
    const host = normalHost(url.hostname) ?? "";
    const route = await guardedRoute("https", { host, port: Number(url.port || 443) }, this.#network);
    if ("proxy" in route) return { proxy: route.proxy.href };
    const found = await new Promise((resolve) => route.lookup(host, { all: true }, (_, all) => resolve(all)));
    return { addresses: (found as LookupAddress[]).map(({ address }) => address) };
  }
}
