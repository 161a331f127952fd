import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import type { LookupFunction } from "node:net";
import { hostList, isPublicAddress } from "./addresses.ts";

export class PrivateAddressError extends Error {
  override readonly name = "PrivateAddressError";
}

/**
 * Resolves `host` once, and rejects with a `PrivateAddressError` if any of its addresses is private and not `listed`.
 * The result, as the `lookup` option of a connection, answers with those addresses only, so DNS gets no second say.
 * It is made per host because Node never calls a `lookup` for a host that is itself an address.
 */
export async function guardedLookup(
  host: string,
  listed: readonly string[],
  resolve = (name: string): Promise<LookupAddress[]> => lookup(name, { all: true }),
): Promise<LookupFunction> {
  const isListed = hostList(listed);
  const addresses = await resolve(host);
  const [first] = addresses;
  if (!first) throw new Error(`${host} has no address.`);
  if (!isListed(host) && !addresses.every(({ address }) => isPublicAddress(address) || isListed(address))) {
    throw new PrivateAddressError(`${host} is on a private network. Only the operator can open that to sandboxes.`);
  }
  return (_, { all }, answer) => {
    process.nextTick(() => (all ? answer(null, addresses) : answer(null, first.address, first.family)));
  };
}
