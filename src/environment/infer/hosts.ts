import type { Variables } from "./plan.ts";

/** Between containers, a service's name is its host. In a sandbox, every service is on localhost. */
export function withLocalHosts(variables: Variables, services: Iterable<string>): Variables {
  const names = new Set(services);
  const local = (host: string): string => (names.has(host) ? "localhost" : host);
  const replaced = ([name, value]: [string, string]): [string, string] => [
    name,
    /HOST|SERVER|ADDR/i.test(name) && !value.includes("/")
      ? value.replace(/^[\w.-]+/, local)
      : value.replace(/(?<=@|\/\/(?![^/]*@)|\bhost=)[\w.-]+/gi, local),
  ];
  return Object.fromEntries(Object.entries(variables).map(replaced));
}
