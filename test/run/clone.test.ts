import { once } from "node:events";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createServer as createTcpServer } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { TLSSocket } from "node:tls";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { openMirror } from "../../src/git/mirror.ts";
import { cloneWorkspace } from "../../src/run/clone/clone.ts";
import { privateRepositoryAccess } from "../../src/run/private-repositories.ts";
import { tipOf as branchTip } from "../../src/run/publish/branches.ts";
import { createAuthority } from "../../src/sandbox/egress/authority.ts";
import { load, operatorOf } from "../config/support.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";
import { commitFiles, createRepository, git, tempFolder } from "../support/git.ts";
import { gitmodules, LFS_RULE, tipOf } from "../support/submodules.ts";

const HOST = "127.0.0.2";
const OPENED = `egress: { private: [${HOST}] }`;
const github = await startCheckedGitHub();
const authority = await createAuthority();
afterAll(() => github.close());

/** Another forge, over HTTPS. It serves the fake's public repositories, unless `intercept` answers. */
async function startForge(intercept = () => false, { address = HOST, name = address } = {}) {
  const requests = [];
  const http = createServer(async (request, response) => {
    requests.push(request);
    const body = await buffer(request);
    if (intercept(request, response, body)) return;
    const { host: _, connection: __, ...headers } = request.headers;
    const answer = await fetch(github.url + request.url, {
      method: request.method,
      headers,
      body: body.length ? body : undefined,
    });
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(Buffer.from(await answer.arrayBuffer()));
  });
  const secureContext = await authority.contextFor(name);
  const server = createTcpServer((socket) =>
    http.emit("connection", new TLSSocket(socket, { isServer: true, secureContext })),
  );
  await once(server.listen(0, address), "listening");
  onTestFinished(() => void server.close());
  return { url: `https://${name}:${server.address().port}`, requests };
}

function gitSettings() {
  const file = join(tempFolder(), "ca.pem");
  writeFileSync(file, authority.certificate);
  return { PATH: process.env.PATH, GIT_SSL_CAINFO: file };
}

/** Gives a function that checks a branch out, as a new run on the same worker would. */
function worker(repo, operator = "") {
  const [folder, env, token] = [
    join(tempFolder(), "mirror.git"),
    gitSettings(),
    github.mintToken({ repository: repo }),
  ];
  return async (branch = "main", more = {}) => {
    const mirror = await openMirror({ folder, url: repo.cloneUrl ?? repo.folder, token: async () => token, env });
    const start = { policy: await branchTip(mirror, "main"), commit: await branchTip(mirror, branch), branch };
    const { config } = await load({}, { operator: operatorOf(operator) });
    const run = { all: () => [], asks: new Map() };
    const parts = {
      mirror,
      start,
      config,
      run,
      session: { grants: [] },
      engine: { name: "bwrap" },
      log: { warn() {} },
    };
    const workspace = join(tempFolder(), "workspace");
    const closed = new AbortController();
    onTestFinished(() => closed.abort());
    const place = repo.folder ? { checkout: { folder: repo.folder } } : { repository: repo };
    const cloned = await cloneWorkspace({ ...parts, ...place, ...more }, workspace, {
      commit: start.commit,
      signal: closed.signal,
    });
    return { ...cloned, workspace, read: (path) => readFileSync(join(workspace, path), "utf8") };
  };
}

function withSubmodule(url, lib) {
  return github.createRepository({ files: { ".gitmodules": gitmodules({ lib: url }), lib: tipOf(lib) } });
}

test("a submodule on another host passes the rules and the address guard, and gets no token", async () => {
  const forge = await startForge();
  const lib = github.createRepository({ files: { v: "1\n" } });
  const repo = withSubmodule(`${forge.url}/${lib.fullName}.git`, lib);

  expect((await worker(repo)()).notes).toEqual([expect.stringContaining("is on a private network")]);
  const denied = await worker(repo, `${OPENED}\npermission: { network: { ${HOST}: deny } }`)();
  expect(denied.notes).toEqual([expect.stringContaining(`rules deny ${HOST}`)]);
  expect(readdirSync(join(denied.workspace, "lib"))).toEqual([]);
  expect(forge.requests).toEqual([]);

  const checkOut = worker(repo, OPENED);
  const first = await checkOut();
  expect([first.notes, first.read("lib/v")]).toEqual([[], "1\n"]);
  expect(git(first.workspace, "submodule", "status")).toMatch(new RegExp(`^ ${tipOf(lib).submodule} lib`));
  expect(forge.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
  expect(first.fingerprint).not.toBe(denied.fingerprint);
  expect([...(await first.withContents(new Map())).keys()]).toEqual(["lib/v"]);

  const asked = forge.requests.length;
  expect((await checkOut()).read("lib/v")).toBe("1\n");
  expect(forge.requests).toHaveLength(asked);
});

test("another branch reaches a new host only where a rule allows it", async () => {
  const forge = await startForge();
  const [lib, repo] = [github.createRepository({ files: { v: "1\n" } }), github.createRepository()];
  repo.push(
    { ".gitmodules": gitmodules({ lib: `${forge.url}/${lib.fullName}` }), lib: tipOf(lib) },
    { branch: "agent/issue-1" },
  );

  expect((await worker(repo, OPENED)("agent/issue-1")).notes).toEqual([expect.stringContaining("uses nothing from")]);
  expect(forge.requests).toEqual([]);
  const allowed = await worker(repo, `${OPENED}\npermission: { network: { ${HOST}: allow } }`)("agent/issue-1");
  expect(allowed.read("lib/v")).toBe("1\n");
});

test("a redirect is followed only to an address that passes too", async () => {
  const lib = github.createRepository({ files: { v: "1\n" } });
  const hidden = await startForge(undefined, { address: "127.0.0.3" });
  const forge = await startForge(({ url }, response) => {
    const [, name, rest] = /^\/(renamed|trap)(\/.*)$/.exec(url) ?? [];
    const origin = name === "trap" ? hidden.url : "";
    return name && response.writeHead(301, { location: `${origin}/${lib.fullName}.git${rest}` }).end();
  });
  expect((await worker(withSubmodule(`${forge.url}/renamed`, lib), OPENED)()).read("lib/v")).toBe("1\n");
  const trapped = await worker(withSubmodule(`${forge.url}/trap`, lib), OPENED)();
  expect(trapped.notes).toEqual([expect.stringContaining("127.0.0.3 is on a private network")]);
  expect(hidden.requests).toEqual([]);
});

test("git connects to the address that was checked, and looks up no name", async () => {
  const forge = await startForge(undefined, { name: "forge.invalid" });
  const lib = github.createRepository();
  const remote = { url: `${forge.url}/${lib.fullName}.git`, route: async () => ({ addresses: [HOST] }) };
  const mirror = await openMirror({ ...remote, folder: join(tempFolder(), "mirror.git"), env: gitSettings() });
  expect(await branchTip(mirror, "main")).toBe(tipOf(lib).submodule);
});

test("a submodule's name cannot lead out of .git/modules, nor its settings to a file on the worker", async () => {
  const lib = github.createRepository();
  const outside = join(tempFolder(), "settings");
  writeFileSync(outside, gitmodules({ included: lib.cloneUrl }));
  const entry = (name, path) => `[submodule "${name}"]\npath = ${path}\nurl = ${lib.cloneUrl}\n`;
  const modules = `${entry("../../../escape", "a")}${entry("b", "b")}update = none\n[include]\npath = ${outside}\n`;
  const repo = github.createRepository({
    files: { ".gitmodules": modules, a: tipOf(lib), b: tipOf(lib), included: tipOf(lib) },
  });
  const { notes, workspace } = await worker(repo)();
  expect(notes).toEqual([expect.stringMatching(/"a"\. Its name/), expect.stringMatching(/"included"\. .* no address/)]);
  expect(readdirSync(join(workspace, ".."))).toEqual(["workspace"]);
  expect(readdirSync(join(workspace, "b"))).toEqual([]);
});

test("the LFS server that .lfsconfig names, and the addresses it gives, pass the same guards", async () => {
  const store = github.createRepository();
  const hidden = await startForge(undefined, { address: "127.0.0.3" });
  const names = ["good", "private", "plain", "forged", "endless"];
  const pointers = Object.fromEntries(names.map((name) => [`${name}.bin`, store.storeLfs(name)]));
  const forge = await startForge(({ url }, response, body) => {
    if (url !== "/lfs/objects/batch") return response.end({ "/good": "good", "/endless": "endless!" }[url] ?? "FORGED");
    const origins = { private: hidden.url, plain: forge.url.replace("https", "http") };
    const objects = JSON.parse(body).objects.map(({ oid }) => {
      const name = names.find((each) => pointers[`${each}.bin`].includes(oid));
      return { oid, actions: { download: { href: `${origins[name] ?? forge.url}/${name}` } } };
    });
    return response.end(JSON.stringify({ objects }));
  });
  const huge = pointers["good.bin"].replace(/sha256:./, "sha256:0").replace("size 4", `size ${3 * 2 ** 30}`);
  const lfsconfig = `[lfs]\nurl = ${forge.url}/lfs\nfetchexclude = archive/, *.old.bin\n`;
  const skipped = { "archive/a.bin": store.storeLfs("a"), "x/b.old.bin": store.storeLfs("b") };
  const repo = github.createRepository({
    files: { ...LFS_RULE, ...pointers, ...skipped, "huge.bin": huge, ".lfsconfig": lfsconfig },
  });

  expect((await worker(repo)()).notes).toContainEqual(expect.stringMatching(/and 2 more.* is on a private network/));
  expect(forge.requests).toEqual([]);
  const checkOut = worker(repo, OPENED);
  const { notes, read } = await checkOut();
  expect(notes).toEqual([
    expect.stringMatching(/"forged.bin", "endless.bin".* something other than the content/),
    expect.stringMatching(/"huge.bin".* at most 2 GiB/),
    expect.stringMatching(/"plain.bin".* HTTPS/),
    expect.stringMatching(/"private.bin".* private network/),
  ]);
  expect(["good.bin", "forged.bin", "archive/a.bin"].map(read)).toEqual([
    "good",
    pointers["forged.bin"],
    skipped["archive/a.bin"],
  ]);
  expect((await checkOut()).read("good.bin")).toBe("good");
  expect(forge.requests.filter(({ url }) => url === "/good")).toHaveLength(1);
  expect(hidden.requests).toEqual([]);
  expect(forge.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

test("a person's checkout gives the submodules and LFS content that it has, and the rest is fetched", async () => {
  const forge = await startForge();
  const remote = github.createRepository({ files: { v: "remote\n" } });
  const pointer = remote.storeLfs("mine\n");
  const [, oid] = /sha256:(\w+)/.exec(pointer);
  const modules = gitmodules({ here: `${forge.url}/never/asked.git`, there: `${forge.url}/${remote.fullName}.git` });
  const repo = createRepository({ ...LFS_RULE, "a.bin": pointer, ".gitmodules": modules });
  createRepository({ v: "local\n" }, join(repo.folder, "here"));
  commitFiles(repo.folder, { [`.git/lfs/objects/${oid.slice(0, 2)}/${oid.slice(2, 4)}/${oid}`]: "mine\n" });
  git(repo.folder, "update-index", "--add", "--cacheinfo", `160000,${tipOf(remote).submodule},there`);
  git(repo.folder, "commit", "--quiet", "--message=Add a submodule");

  const { notes, read } = await worker(repo, OPENED)();
  expect([notes, ...["here/v", "there/v", "a.bin"].map(read)]).toEqual([[], "local\n", "remote\n", "mine\n"]);
  expect(forge.requests.filter(({ url }) => url.includes("never"))).toEqual([]);
});

test("when other branches cannot be had, the tags of the run's own history still are", async () => {
  const repo = github.createRepository();
  repo.git("-c", "user.name=a", "-c", "user.email=a@example.com", "tag", "-am", "One", "v1", "main");
  repo.push({ a: "a\n" }, { branch: "pages" });
  const refs = [
    { name: "refs/tags/v1", id: repo.git("rev-parse", "v1").trim(), target: tipOf(repo).submodule },
    { name: "refs/heads/force-pushed", id: "1".repeat(40) },
  ];
  const { notes, workspace } = await worker(repo)("main", { refs });
  expect(notes).toEqual([expect.stringContaining("some other branches")]);
  expect(git(workspace, "describe")).toBe("v1");
  expect(git(workspace, "fsck")).toBe("");
});

test.each([
  ["acme/shop", "Acme/Lib", {}, "minted for lib"],
  ["acme/shop", "acme/pay", {}, "the-operators"],
  ["acme/shop", "acme/owned", {}, "minted for owned"],
  ["acme/blog", "acme/pay", {}, /must list it/],
  ["acme/shop", "acme/own-choice", {}, /must list it/],
  ["rival/shop", "acme/lib", {}, /its owner's repositories/],
  ["acme/shop", "acme/lib", { private: false }, /public repository/],
  ["acme/shop", "acme/pay", { fork: true }, /fork's code/],
  ["acme/shop", "acme/lib", { readToken: undefined }, /needs a `token`/],
  ["acme/shop", "acme/lib", { readToken: async () => undefined }, /must be installed/],
])("a run in %s that wants %s, with %o, gets %s", async (fullName, wanted, more, expected) => {
  const operator = operatorOf(
    'private_repositories: [acme/lib, { name: "acme/p*", repositories: acme/shop, token: "{env:T}" }]',
    {
      env: { T: "the-operators" },
    },
  );
  const owner = operatorOf("private_repositories: [{ name: acme/owned, token: the-owners }]");
  const { config, warnings } = await load(
    { ".github/agent.yml": "private_repositories: acme/own-choice" },
    { operator, owner },
  );
  expect(warnings).toEqual([expect.stringContaining("counts only"), expect.stringContaining("A `token`")]);
  const readToken = async (name) => async () => `minted for ${name}`;
  const job = { config, start: more, repository: { fullName, private: true, ...more }, readToken, ...more };
  const access = await privateRepositoryAccess(job, wanted);
  if (typeof expected === "string") expect(await access.token()).toBe(expected);
  else expect(access).toEqual({ refused: expect.stringMatching(expected) });
});
