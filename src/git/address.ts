import { posix } from "node:path";

const SCP_LIKE = /^(?:[^@/:]+@)?([^@/:]{2,}):(?!\/\/|:)\/?(.+)$/;
/** Hosts serve the same repositories over HTTPS, which alone can be guarded and needs no key. */
const UPGRADED = ["ssh:", "git+ssh:", "ssh+git:", "git:", "http:"];

/**
 * The web address of the repository that `address` names, as `.gitmodules` of the repository at `parent` would mean
 * it. It is HTTPS unless it is on the parent's own server, and has no login. Undefined for a path or another protocol.
 */
export function parseGitAddress(address: string, parent?: string): URL | undefined {
  const home = parent && /^https?:/.test(parent) ? new URL(parent) : undefined;
  if (isRelative(address)) {
    return home && parseGitAddress(home.origin + posix.join(home.pathname, address), parent);
  }
  const text = address.replace(SCP_LIKE, "ssh://$1/$2").replace(/^git\+(?=http)/, "");
  if (!URL.canParse(text)) return undefined;
  const { protocol, host, hostname, pathname, search, hash } = new URL(text);
  if (search || hash || !hostname || !["https:", ...UPGRADED].includes(protocol)) return undefined;

  // The port of another protocol says nothing about that of HTTPS.
  const isWeb = protocol.startsWith("http");
  const isHome = home && (isWeb ? host === home.host : hostname.toLowerCase() === home.hostname);
  const origin = isHome ? home.origin : `https://${isWeb ? host : hostname}`;
  const whole = origin + pathname.replace(/\/+$/, "");
  return URL.canParse(whole) ? new URL(whole) : undefined;
}

export function isRelative(address: string): boolean {
  return /^\.\.?(?:\/|$)/.test(address);
}
