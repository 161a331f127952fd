// The address guard. Nothing here touches the network.
import { BlockList, isIP, isIPv4, isIPv6 } from "node:net";

const RESERVED_V4 = ranges([
  "0.0.0.0/8", // unspecified
  "10.0.0.0/8",
  "100.64.0.0/10", // carrier-grade NAT, and Alibaba's metadata
  "127.0.0.0/8",
  "168.63.129.16", // Azure's platform services
  "169.254.0.0/16", // link-local, and most clouds' metadata
  "172.16.0.0/12",
  "192.0.0.0/24", // protocol assignments
  "192.0.2.0/24", // documentation
  "192.88.99.0/24", // 6to4 relays
  "192.168.0.0/16",
  "198.18.0.0/15", // benchmarking
  "198.51.100.0/24", // documentation
  "203.0.113.0/24", // documentation
  "224.0.0.0/3", // multicast, reserved and broadcast
]);

/** Loopback, unique local, link-local and multicast addresses all lie outside it. */
const GLOBAL_V6 = ranges(["2000::/3"]);

const RESERVED_V6 = ranges([
  "2001::/23", // protocol assignments, Teredo among them
  "2001:db8::/32", // documentation
  "2002::/16", // 6to4
  "3fff::/20", // documentation
]);

const MAPPED = "::ffff:";
const NAT64 = "64:ff9b::";

/**
 * The one spelling of a host: lower case, punycode, no brackets or closing dot, and an address in its usual form
 * even if it came as `0x7f.1`. The result is safe to show and holds no wildcard. Undefined if `text` is not a host.
 */
export function normalHost(text: string): string | undefined {
  const bare = text.replace(/^\[(.*)\]$/, "$1");
  if (!isIPv6(bare) && /[\s/\\:@?#]/.test(text)) return undefined;
  const url = `http://${isIPv6(bare) ? `[${bare}]` : text}`;
  if (!URL.canParse(url)) return undefined;
  const host = new URL(url).hostname.replace(/^\[|[\].]$/g, "");
  if (isIPv6(host)) return embeddedV4(host, MAPPED) ?? host;
  return host.length <= 253 && host.split(".").every((label) => /^[\w-]+$/.test(label)) ? host : undefined;
}

/** False for anything that is not an address on the open internet. */
export function isPublicAddress(text: string): boolean {
  const host = normalHost(text) ?? "";
  const address = embeddedV4(host, NAT64) ?? host;
  if (isIPv4(address)) return !RESERVED_V4.check(address);
  return isIPv6(address) && GLOBAL_V6.check(address, "ipv6") && !RESERVED_V6.check(address, "ipv6");
}

/** Whether programs take this host for their own machine, and so use no proxy for it. */
export function isLoopback(text: string): boolean {
  return /^(?:localhost|127\.0\.0\.1)$/.test(normalHost(text) ?? "");
}

/** Makes a test out of host names, addresses and CIDR ranges. Throws on an entry that is none of those. */
export function hostList(entries: readonly string[]): (host: string) => boolean {
  const names = new Set<string>();
  const subnets = new BlockList();
  for (const entry of entries) {
    const host = normalHost(entry.trim());
    if (host !== undefined) names.add(host);
    else if (!addRange(subnets, entry.trim())) {
      throw new Error(`${JSON.stringify(entry)} is not a host name, an address or a range such as 10.0.0.0/8.`);
    }
  }
  return (text) => {
    const host = normalHost(text) ?? "";
    return names.has(host) || (isIP(host) !== 0 && subnets.check(host, family(host)));
  };
}

/** Says whether `text` was an address or a CIDR range. */
export function addRange(list: BlockList, text: string): boolean {
  const [, address = "", bits] = /^([^/]+)(?:\/(\d{1,3}))?$/.exec(text) ?? [];
  const width = isIPv4(address) ? 32 : 128;
  const prefix = Number(bits ?? width);
  if (!isIP(address) || prefix > width) return false;
  list.addSubnet(address, prefix, family(address));
  return true;
}

export function family(address: string): "ipv4" | "ipv6" {
  return isIPv6(address) ? "ipv6" : "ipv4";
}

function ranges(texts: readonly string[]): BlockList {
  const list = new BlockList();
  for (const text of texts) addRange(list, text);
  return list;
}

function embeddedV4(address: string, prefix: string): string | undefined {
  const groups = address.startsWith(prefix) ? address.slice(prefix.length).split(":") : [];
  if (groups.length !== 2) return undefined;
  return Buffer.from(groups.map((group) => group.padStart(4, "0")).join(""), "hex").join(".");
}
