import { expect, test } from "vitest";
import { parseGitAddress } from "../../src/git/address.ts";
import { isRefName } from "../../src/git/refs.ts";
import { githubRepositoryAt } from "../../src/run/private-repositories.ts";
import { git, tempFolder } from "../support/git.ts";

const PARENT = "https://git.example.com/acme/shop.git";

test.each([
  ["../lib.git", "https://git.example.com/acme/lib.git", "acme/lib"],
  ["../../other/lib/", "https://git.example.com/other/lib", "other/lib"],
  ["./", "https://git.example.com/acme/shop.git", "acme/shop"],
  ["../../../../evil.example.com/lib", "https://git.example.com/evil.example.com/lib", undefined],
  ["git@git.example.com:acme/lib.git", "https://git.example.com/acme/lib.git", "acme/lib"],
  ["ssh://git@Git.Example.com:2222/acme/lib", "https://git.example.com/acme/lib", "acme/lib"],
  ["git://other.example.com/lib.git", "https://other.example.com/lib.git", undefined],
  ["http://user:word@other.example.com/acme/lib", "https://other.example.com/acme/lib", undefined],
  ["https://git.example.com@evil.example.com/acme/lib", "https://evil.example.com/acme/lib", undefined],
  ["https://git.example.com:8443/acme/lib", "https://git.example.com:8443/acme/lib", undefined],
  ["https://git.example.com/acme/lib/../../api/v3/x", "https://git.example.com/api/v3/x", undefined],
  ...[
    "/srv/lib",
    "lib",
    "file:///srv/lib",
    "ext::sh -c id",
    "C:/lib",
    "--upload-pack=id",
    "https://a.example.com/?x",
  ].map((address) => [address, undefined, undefined]),
])("%s is %s", (address, url, name) => {
  expect(parseGitAddress(address, PARENT)?.href).toBe(url);
  expect(githubRepositoryAt({ cloneUrl: PARENT }, address)).toBe(name);
});

test("a ref's name is valid where git says so", () => {
  const folder = tempFolder();
  const names = [
    "a/b",
    "é",
    "a.b",
    'a"b',
    "-a",
    "a b",
    "a..b",
    ".a",
    "a/.b",
    "a.",
    "a/",
    "a//b",
    "a.lock",
    "a@{1}",
    "a^{}",
    "a*",
    "a\\b",
  ];
  const accepted = (name) => {
    try {
      return git(folder, "check-ref-format", `refs/heads/${name}`) === "";
    } catch {
      return false;
    }
  };
  expect(names.filter(isRefName)).toEqual(names.filter(accepted));
});
