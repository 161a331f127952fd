// The guards of the read-only routes. Every target is a loopback server that the test itself started.
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  isRepositoryProbe,
  lateFetchRoute,
  withRepositoryProbe,
} from "../../src/environment/registries/late-fetches.ts";
import { registryRoute } from "../../src/environment/registries/route.ts";
import { registriesFor } from "../../src/environment/registries.ts";
import { Refusal } from "../../src/sandbox/egress/read-only.ts";
import { replacing } from "../../src/sandbox/egress/replace.ts";
import { filesOf } from "../config/support.ts";
import { ENGINES } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { basic, sandboxWith, servePaths, TOKEN } from "../support/registries.ts";

const BEARER = `Bearer ${TOKEN}`;
const ORIGIN = "https://packages.example.com";

/** Sends a request to the gate as it is written, and prints the whole answer. */
const raw = (line, headers = "", port = '$(echo "$http_proxy" | cut -d: -f3)') =>
  `exec 3<>/dev/tcp/127.0.0.1/${port}; printf '%s HTTP/1.0\\r\\n${headers}\\r\\n' '${line}' >&3; cat <&3`;
const JVM_PORT = "$(sed -n 's/.*http.proxyPort=//p' ~/.gradle/gradle.properties)";
const redirect = (location) => (_, response) => response.writeHead(302, { location }).end();

describe("what a registry serves", () => {
  const served = (type, base, scope, path, method = "GET") => {
    const source = registryRoute({ type, url: ORIGIN + base, scope, token: TOKEN }).resolve(
      method,
      new URL(ORIGIN + path),
    );
    return source !== undefined && !(source instanceof Refusal);
  };

  test.each([
    [
      "npm",
      "/npm/",
      "@acme",
      ["/npm/@acme%2fa", "/npm/@acme/a/-/a-1.0.0.tgz", "/npm/%40acme%2Fa", "/npm/download/@acme/a/1/ab"],
      [
        "/npm/a",
        "/npm/@acme-x/a",
        "/npm/@acme/",
        "/npm/@acme/../@other/a",
        "/npm/@acme/%2e%2e/@other/a",
        "/npm/@acme%2f..%2f@other%2fa",
        "/npm/@acme/a%252f..",
        "/npm/@acme/..;/@other/a",
        "/npm/@acme/a%5c..%5c..%5cb",
        "/npm/@acme//a",
        "/npm/@acme/a%00",
        "/npm/@acme/a%3fx",
        "/npm/@acme/a?write=true",
        "/npm-private/@acme/a",
        "/npm/../admin",
        "/@acme/a",
        "/npm/%ff",
      ],
    ],
    ["npm", "/", undefined, ["/a", "/@any%2fa"], ["/", "/-/whoami", "/%2d/npm/v1/tokens", "/_session"]],
    [
      "pypi",
      "/r/simple/",
      "acme",
      ["/r/simple/acme/", "/r/simple/acme-core/", "/r/packages/ab/Acme_Core-1-py3-none-any.whl.metadata"],
      [
        "/r/simple/",
        "/r/simple/acmeish/",
        "/r/simple/acme/settings",
        "/r/packages/other-1.tar.gz",
        "/r/acme.json",
        "/s/acme-1.tar.gz",
      ],
    ],
    ["pypi", "/r/index/", undefined, ["/r/index/a/", "/r/index/a/a-1.tar.gz"], ["/r/a-1.tar.gz"]],
    [
      "go",
      "/go/",
      "x.example/Acme",
      ["/go/x.example/!acme/a/@v/list", "/go/x.example/!acme/@latest"],
      ["/go/x.example/!acme2/@v/list", "/go/x.example/!acme/a", "/go/sumdb/a/supported"],
    ],
    [
      "cargo",
      "/c/index/",
      "acme",
      ["/c/index/config.json", "/c/index/3/a/abc", "/c/v1/crates/abc/1.0.0/download"],
      ["/c/v1/me/tokens", "/c/index/admin", "/d/abc-1.crate"],
    ],
    [
      "maven",
      "/m/",
      "com.acme",
      ["/m/com/acme/a/1/a-1.jar", "/m/com/acme/maven-metadata.xml"],
      ["/m/com/acme2/a/1/a-1.jar", "/m/com/acme/a?properties", "/m/"],
    ],
  ])("%s at %s with the scope %s", (type, base, scope, inside, outside) => {
    expect([...inside, ...outside].filter((path) => served(type, base, scope, path))).toEqual(inside);
    const methods = ["GET", "HEAD", "PUT", "POST", "DELETE", "PATCH", "OPTIONS"];
    expect(methods.filter((method) => served(type, base, scope, inside[0], method))).toEqual(["GET", "HEAD"]);
  });

  test("no spelling of a path leaves the scope", () => {
    const piece = fc.constantFrom(
      "/",
      "%2f",
      "%2F",
      "..",
      ".",
      "%2e",
      "%25",
      "2f",
      "\\",
      "%5c",
      ";",
      "@acme",
      "@other",
      "a",
    );
    const property = fc.property(fc.array(piece, { maxLength: 10 }), (pieces) => {
      const path = `/npm/@acme/${pieces.join("")}`;
      if (!served("npm", "/npm/", "@acme", path)) return;
      // A server that decodes twice, drops parameters, and takes a backslash for a slash.
      const lenient = unescape(unescape(new URL(ORIGIN + path).pathname)).replace(/;[^/]*/g, "");
      expect(new URL(ORIGIN + lenient).pathname).toMatch(/^\/npm\/@acme\//);
    });
    fc.assert(property, { seed: 12, numRuns: 3000 });
  });

  test("the credential stays with the registry's own scheme", () => {
    const route = registryRoute({ type: "npm", url: `${ORIGIN}/`, token: TOKEN });
    expect(route.resolve("GET", new URL("http://packages.example.com:443/a"))).toBeUndefined();
  });
});

test.each([
  [{ fullName: "Acme/Shop", private: true }, ["open", "private", "listed"]],
  [{ fullName: "acme/site", private: false }, ["open", "listed"]],
  [{ fullName: "other/shop", private: true }, ["open", "private", "others"]],
  [{ fullName: "acme/shop", private: true, stranger: true }, ["open"]],
])("%j gets the registries %j", (reader, names) => {
  const registries = [
    { url: "open", type: "npm" },
    { url: "private", type: "npm", scope: "@a", token: TOKEN },
    { url: "listed", type: "go", token: TOKEN, repositories: ["acme/*"] },
    { url: "others", type: "go", token: TOKEN },
  ];
  expect(registriesFor(registries, reader).map(({ url }) => url)).toEqual(names);
});

test("text is replaced wherever a stream's chunks end", async () => {
  const property = fc.asyncProperty(fc.array(fc.stringMatching(/^[ab]{0,6}$/)), async (chunks) => {
    const stream = Readable.from(chunks.map((chunk) => Buffer.from(chunk))).pipe(replacing("abab", "x"));
    expect(await text(stream)).toBe(chunks.join("").replaceAll("abab", "x"));
  });
  await fc.assert(property, { seed: 12 });
});

describe("the gate", () => {
  test("adds the credential, and keeps it out of every answer", async () => {
    const login = basic("ci");
    const echo = (status) => (_, response) => {
      const headers = { etag: TOKEN, "set-cookie": "session=1", "x-echo": login, "content-encoding": "gzip" };
      response.writeHead(status, headers).end(gzipSync(`you sent ${login}, which is ci:${TOKEN}`));
    };
    const paths = { "/ok": echo(200), "/bad": echo(500), "/away": redirect(`/ok?token=${TOKEN}`) };
    const { http, seen } = await servePaths(paths, login);
    const { sh } = await sandboxWith([{ type: "npm", url: http, username: "ci", token: TOKEN }]);
    const headers = "Authorization: Bearer mine\\r\\nRange: bytes=0-3\\r\\n";
    const answers = await Promise.all(Object.keys(paths).map((path) => sh(raw(`GET ${http}${path}`, headers))));
    expect(answers.map((answer) => answer.split(" ")[1])).toEqual(["200", "500", "502"]);
    expect(answers[0]).toMatch(/you sent [Basic *]+, which is ci:\*+$/);
    for (const secret of [TOKEN, login.slice(6), "session"]) expect(answers.join()).not.toContain(secret);
    expect(seen.map(({ authorization }) => authorization)).toEqual([login, login, login]);
  });

  test("names a credential that the registry refuses", async () => {
    const { http } = await servePaths({}, "Bearer another");
    const { sh } = await sandboxWith([{ type: "npm", url: http, token: TOKEN }]);
    expect(await sh(raw(`GET ${http}/a`))).toMatch(
      /^HTTP\/1.1 403.*status 401. The operator should check its credential/s,
    );
  });

  test("follows a redirect without the credential, to an address that passes the guard and the rules", async () => {
    const storage = await servePaths({ "/blob?signed": "the tarball" }, undefined, "127.0.0.2");
    const paths = {
      "/npm/a": redirect(`${storage.https}/blob?signed`),
      "/npm/b": redirect("/admin"),
      "/npm/c": redirect("/npm/a"),
    };
    const { http, seen } = await servePaths(paths, BEARER);
    const entries = [{ type: "npm", url: `${http}/npm`, token: TOKEN }];

    const guarded = await sandboxWith(entries);
    expect(await guarded.sh(raw(`GET ${http}/npm/a`))).toMatch(/403.*127.0.0.2 is on a private network/s);
    expect(await guarded.sh(raw(`GET ${http}/npm/b`))).toContain("status 401");
    expect(seen.at(-1)).toEqual({ line: "GET /admin", authorization: undefined });
    expect(await guarded.sh(raw(`GET ${http}/npm/c`))).toContain(`location: ${http}/npm/a`);

    const rules = { "127.0.0.2": "deny" };
    const { sh } = await sandboxWith(entries, { rules, listed: ["127.0.0.2"] });
    expect(await sh(raw(`GET ${http}/npm/a`))).toMatch(/403.*does not allow 127.0.0.2/s);
    expect(storage.seen).toEqual([]);
    rules["127.0.0.2"] = "ask";
    expect(await sh(raw(`GET ${http}/npm/a`))).toMatch(/200 OK.*the tarball$/s);
    expect(storage.seen).toEqual([{ line: "GET /blob?signed", authorization: undefined }]);
  });

  test("treats the rest of the registry's host like any other host, and a deny closes the registry too", async () => {
    const { http, https, seen } = await servePaths({ "/npm/@acme/a": "ours", "/npm/b": "theirs" });
    const rules = {};
    const entries = [http, https].map((url, index) => ({
      type: "npm",
      url: `${url}/npm`,
      token: TOKEN,
      scope: ["@acme", "@b"][index],
    }));
    const { sh, doorman } = await sandboxWith(entries, { rules, listed: ["127.0.0.1"] });
    const git = `git ls-remote ${https}/other.git 2>&1 || true`;
    expect(await sh(raw(`GET ${http}/npm/b`))).toContain("403");
    expect(await sh(git)).toContain("does not allow 127.0.0.1");
    expect([seen, doorman.takeRefused()]).toEqual([[], ["127.0.0.1"]]);

    rules["127.0.0.1"] = "allow";
    expect(await sh(raw(`GET ${http}/npm/b`))).toMatch(/theirs$/);
    expect(await sh(git)).toContain("not found");
    expect(await sh(raw(`DELETE ${http}/npm/@acme/a`))).toContain("405");
    expect(seen.map(({ authorization }) => authorization)).toEqual([undefined, undefined]);

    rules["127.0.0.1"] = "deny";
    expect(await sh(raw(`GET ${http}/npm/@acme/a`))).toContain("403");
    expect([seen.length, doorman.takeRefused()]).toEqual([2, ["127.0.0.1"]]);
  });
});

for (const { name, present } of ENGINES) {
  describeWith(name, present, `under ${name}`, () => {
    test("a registry on the worker's loopback answers at its own address, and no key is inside", async () => {
      const { http } = await servePaths({ "/a": "the package" }, BEARER);
      const { sh } = await sandboxWith([{ type: "npm", url: http, token: TOKEN }], { engine: name });
      expect(await sh(raw("GET /a", "", new URL(http).port))).toMatch(/the package$/);
      expect(await sh(raw("PUT /a", "", new URL(http).port))).toContain("405");
      expect(
        await sh(`env; cat /proc/[0-9]*/cmdline; find ~/ -type f -exec grep -aE 'PRIVATE KEY|${TOKEN}' {} + || true`),
      ).not.toMatch(new RegExp(`PRIVATE KEY-|${TOKEN}(?!')`));
    });
  });
}

describe("late fetches", () => {
  test.each([
    ["GET", "/maven2/org/a/b/1.0/b-1.0.jar", true],
    ["HEAD", "/m2/a/b/1.0/b-1.0-tests.jar.sha1", true],
    ["GET", "/a/b/1-SNAPSHOT/b-1-20240101.1-2.pom", true],
    ["GET", "/a/b/maven-metadata.xml", true],
    ["PUT", "/a/b/1.0/b-1.0.jar", false],
    ["GET", "/a/b/1.0/b-1.0.jar?note=hello", false],
    ["GET", "/left-pad/-/left-pad-1.0.0.tgz", false],
    ["GET", "/search", false],
  ])("%s %s is served: %s", (method, path, expected) => {
    expect(lateFetchRoute(() => true).resolve(method, new URL(ORIGIN + path)) !== undefined).toBe(expected);
  });

  test("are for the JVM's reads from a host that setup reached, and all else asks", async () => {
    const file = "/a/b/1/b-1.jar";
    const [reached, other] = [
      await servePaths({ [file]: "a jar" }),
      await servePaths({ [file]: "a jar" }, undefined, "127.0.0.2"),
    ];
    const { sh, doorman } = await sandboxWith([], { listed: ["127.0.0.0/8"] });
    await doorman.duringSetup(async () => ({ output: await sh(raw(`GET ${reached.http}/`)) }));
    expect(await sh(raw(`GET ${reached.http}${file}`, "", JVM_PORT))).toMatch(/a jar$/);
    expect(doorman.takeRefused()).toEqual([]);
    for (const [line, port, host] of [
      [`PUT ${reached.http}${file}`, JVM_PORT, "127.0.0.1"],
      [`GET ${reached.http}${file}`, undefined, "127.0.0.1"],
      [`GET ${other.http}${file}`, JVM_PORT, "127.0.0.2"],
    ]) {
      expect(await sh(raw(line, "", port))).toContain("403");
      expect(doorman.takeRefused()).toEqual([host]);
    }
    expect([reached.seen.length, other.seen.length]).toEqual([2, 0]);
  });

  test.each([
    [["pom.xml"], [], "cd './.' && { ./mvnw"],
    [["it's/build.gradle.kts"], ["cd it* && ./gradlew test"], "cd './it'\\''s' && { ./gradlew"],
    [["examples/pom.xml"], ["npm test"], undefined],
    [["build.gradle"], ["mvn test"], undefined],
  ])("setup looks for the repositories of %j, verified with %j", async (paths, verify, expected) => {
    const files = filesOf(Object.fromEntries(paths.map((path) => [path, ""])));
    const recipe = await withRepositoryProbe({ setup: [], start: [], verify }, files);
    expect(recipe.setup.filter(isRepositoryProbe)).toEqual(expected ? [expect.stringContaining(expected)] : []);
    expect(await withRepositoryProbe(recipe, files)).toEqual(recipe);
  });
});
