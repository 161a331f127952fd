// Every address here is only text: nothing is looked up or connected to.
import { expect, test } from "vitest";
import { hostList, isPublicAddress, normalHost } from "../../src/sandbox/egress/addresses.ts";
import { guardedLookup, PrivateAddressError } from "../../src/sandbox/egress/lookup.ts";
import { upstreamFor } from "../../src/sandbox/egress/upstream.ts";

const words = (text) => text.trim().split(/\s+/);

test.each([
  ["Example.COM.", "example.com"],
  ["bücher.example", "xn--bcher-kva.example"],
  ["2130706433", "127.0.0.1"],
  ["0x7f.1", "127.0.0.1"],
  ["0177.0.0.1.", "127.0.0.1"],
  ["[::FFFF:127.0.0.1]", "127.0.0.1"],
  ["[0:0:0:0:0:0:0:1]", "::1"],
  ...["", ".", "*.example.com", "a..example", "a@example.com", "example.com/a", "example.com:80", "a\tb", "`a`"].map(
    (text) => [text, undefined],
  ),
  ["a.".repeat(130), undefined],
])("the host %j is %s", (text, host) => {
  expect(normalHost(text)).toBe(host);
});

test.each(
  words(`0.0.0.0 0 10.1.2.3 100.64.0.0 100.100.100.200 127.255.0.1 168.63.129.16 169.254.169.254 2852039166 0xa9fea9fe
    172.16.0.0 172.31.255.255 192.0.0.192 192.168.1.1 198.19.0.1 224.0.0.1 255.255.255.255 :: ::1 ::127.0.0.1
    ::ffff:10.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::1 64:ff9b:1::808:808 2002:7f00:1:: 2001::1 fc00::1
    fd00:ec2::254 fe80::1 fe80::1%eth0 fec0::1 ff02::1 example.com`),
)("%s is not a public address", (address) => {
  expect(isPublicAddress(address)).toBe(false);
});

test.each(
  words(`9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 223.255.255.255
    ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2600::1`),
)("%s is a public address", (address) => {
  expect(isPublicAddress(address)).toBe(true);
});

test("the operator's list holds exact names, addresses and ranges", () => {
  const listed = hostList([" Git.Example.com. ", "10.1.0.0/16", "192.168.0.7", "fd00::/8"]);
  const inside = words("git.example.com 10.1.255.1 ::ffff:10.1.0.1 192.168.0.7 fd12::1");
  const outside = words("a.git.example.com example.com 10.2.0.1 192.168.0.8 fe80::1");
  expect([...inside, ...outside].filter(listed)).toEqual(inside);
});

test.each(["10.0.0.0/33", "10.0.0.0/", "*.example.com", "http://example.com", ""])("the list refuses %j", (entry) => {
  expect(() => hostList([entry])).toThrow("not a host name, an address or a range");
});

test("a name passes only if all its addresses do, and then keeps them", async () => {
  const addresses = ["11.0.0.1", "10.0.0.1"].map((address) => ({ address, family: 4 }));
  let queries = 0;
  const resolve = async () => (++queries > 3 ? [] : addresses);
  await expect(guardedLookup("example.com", [], resolve)).rejects.toThrow(PrivateAddressError);
  for (const lookup of [
    await guardedLookup("example.com", ["10.0.0.0/8"], resolve),
    await guardedLookup("example.com", ["example.com"], resolve),
  ]) {
    const ask = (options) => new Promise((done) => lookup("example.com", options, (...answer) => done(answer)));
    expect(await ask({ all: true })).toEqual([null, addresses]);
    expect(await ask({})).toEqual([null, "11.0.0.1", 4]);
  }
});

test.each([
  ["", "example.com", true],
  ["*", "example.com", false],
  ["a.example, Example.com", "git.example.com", false],
  [".example.com", "example.com", false],
  ["*.example.com", "git.example.com", false],
  ["ample.com", "example.com", true],
  ["example.com:443", "example.com", false],
  ["example.com:8443", "example.com", true],
  ["10.0.0.0/8", "10.2.3.4", false],
  ["::1", "::1", false],
  ["[::1]:443", "::1", false],
])("with NO_PROXY=%j, whether %s goes through the proxy is %s", (NO_PROXY, host, proxied) => {
  const proxy = upstreamFor("https", { host, port: 443 }, { https_proxy: "proxy.example.com:3128", NO_PROXY });
  expect(proxy?.href).toBe(proxied ? "http://proxy.example.com:3128/" : undefined);
});

test("a proxy setting that cannot be used is named, not quoted", () => {
  const env = { HTTP_PROXY: "socks5://user:dummy@proxy.example.com" };
  expect(() => upstreamFor("http", { host: "example.com", port: 80 }, env)).toThrow(/^(?!.*dummy).*HTTP_PROXY/);
});
