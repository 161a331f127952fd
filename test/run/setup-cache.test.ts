import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, statSync, truncateSync, utimesSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import { Doorman } from "../../src/agent/doorman.ts";
import { openMirror } from "../../src/git/mirror.ts";
import { openSetupCache } from "../../src/run/setup/cache.ts";
import { Entries } from "../../src/run/setup/cache-entries.ts";
import { digestOf, keyOf } from "../../src/run/setup/cache-keys.ts";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { ENGINES, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

const nothing = { files: [], folders: [], made: [], words: [], commit: false };
const configOf = (more = {}) => ({
  image: TEST_IMAGE,
  setup: ["install"],
  variables: {},
  setupCache: { enabled: true, files: [] },
  permission: [],
  limits: { permission: [] },
  egress: { private: [] },
  registries: [],
  ...more,
});

describe("entries", () => {
  const manifest = (digit) => ({ commit: `${digit}`.repeat(40), madeAt: 0, hosts: [], inputs: nothing, digest: "" });
  async function* archive(...texts) {
    for (const text of texts) {
      if (text instanceof Error) throw text;
      yield Buffer.from(text);
    }
  }
  function shelf(bounds = undefined) {
    const [folder, damage] = [emptyFolder(), []];
    const entries = new Entries(folder, (error) => damage.push(error), bounds);
    async function content(key, meanwhile = async () => {}) {
      const entry = await entries.find(key, async () => true);
      if (!entry) return undefined;
      await meanwhile();
      let text = "";
      try {
        for await (const piece of entry.archive()) text += piece;
      } finally {
        await entry.close();
      }
      return text;
    }
    return { folder, damage, entries, content };
  }

  test("writers that race leave one whole entry, and a reader keeps the one that it opened", async () => {
    const { folder, entries, content } = shelf();
    const write = (letter) => entries.add("key", manifest(1), archive(...letter.repeat(20)));
    await Promise.all([..."abcd"].map(write));
    expect(readdirSync(folder)).toHaveLength(1);
    expect(await content("key", () => write("z"))).toMatch(/^([a-d])\1{19}$/);
    expect(await content("key")).toBe("z".repeat(20));
  });

  test.each([
    ["breaks off", archive("a", new Error("gone")), "gone"],
    ["is too large", archive("a".repeat(600), "a".repeat(600)), "more than"],
  ])("an archive that %s leaves nothing", async (_, pieces, message) => {
    const { folder, entries } = shelf({ entryBytes: 1000, bytes: 9000, entries: 9 });
    await expect(entries.add("key", manifest(1), pieces)).rejects.toThrow(message);
    expect(readdirSync(folder)).toEqual([]);
  });

  test.each([
    { bytes: 9000, entries: 2 },
    { bytes: 2800, entries: 9 },
  ])("within %j, what was used longest ago goes, and so does a dead worker's draft", async (bounds) => {
    const { folder, entries, content } = shelf({ entryBytes: 2000, ...bounds });
    const add = (key) => entries.add(key, manifest(1), archive(key.repeat(1000)));
    await add("a");
    await add("b");
    writeFileSync(join(folder, "draft-dead"), "");
    for (const [age, name] of readdirSync(folder).sort().entries()) utimesSync(join(folder, name), age, age);
    await content("a");
    await add("c");
    expect(readdirSync(folder).map((name) => name[0])).toEqual(["a", "c"]);
  });

  test.each([
    ["emptied", (path) => truncateSync(path)],
    ["overwritten", (path) => writeFileSync(path, "something else")],
  ])("one that was %s is reported and removed", async (_, harm) => {
    const { folder, damage, entries, content } = shelf();
    await entries.add("key", manifest(1), archive("payload"));
    harm(join(folder, readdirSync(folder)[0]));
    expect(await content("key")).toBeUndefined();
    expect([damage.length, readdirSync(folder)]).toEqual([1, []]);
  });

  test.each([
    ["cut short", (path) => truncateSync(path, statSync(path).size - 1)],
    ["altered", (path) => writeFileSync(path, readFileSync(path, "latin1").replace("payload", "pay1oad"), "latin1")],
  ])("one that was %s is never unpacked as if it were whole", async (_, harm) => {
    const { folder, entries, content } = shelf();
    await entries.add("key", manifest(1), archive("payload"));
    harm(join(folder, readdirSync(folder)[0]));
    await expect(content("key")).rejects.toThrow("checksum");
  });
});

describe("what an entry depends on", () => {
  const base = { "web/yarn.lock": "1", "src/a.c": "1", "docs/a.md": "1", "patches/a": "1" };
  const inputs = { ...nothing, files: ["src/a.c"], folders: ["src"], made: ["out"], words: ["strict", "flag"] };
  async function identity({ files = {}, config = {}, system = "image" }) {
    const versions = new Map(Object.entries({ ...base, ...files }));
    const named = configOf({ setupCache: { enabled: true, files: ["patches/**"] }, ...config });
    return (await keyOf(named, named, system, versions)) + digestOf(inputs, "commit", versions);
  }
  const rule = (permission) => ({ permission: [{ permission, pattern: "*", action: "deny" }] });

  test.each([
    [{ files: { "docs/a.md": "2", "docs/b.md": "1", README: "1" } }, true],
    [{ config: rule("bash") }, true],
    [{ config: rule("network") }, false],
    [{ config: { limits: rule("*") } }, false],
    [{ config: { setup: ["other"] } }, false],
    [{ system: "newer" }, false],
    [{ files: { "web/yarn.lock": "2" } }, false],
    [{ files: { "go.mod": "1" } }, false],
    [{ files: { "patches/b": "1" } }, false],
    [{ files: { "src/a.c": "2" } }, false],
    [{ files: { "src/new/b.c": "1" } }, false],
    [{ files: { "out/kept": "1" } }, false],
    [{ files: { strict: "1" } }, false],
    [{ files: { "deep/down/strict.flag": "1" } }, false],
    [{ files: { "docs/strict.md": "1" } }, true],
    [{ files: { "binding.gyp": "1" } }, false],
    [{ files: { "docs/data.json": "1" } }, true],
    [{ config: { variables: { MODE: "fast" } } }, false],
  ])("after %j it still fits: %s", async (change, fits) => {
    expect((await identity(change)) === (await identity({}))).toBe(fits);
  });
});

/** A repository, and sandboxes on its commits that share one cache. */
async function project(name) {
  const data = emptyFolder();
  const [origin, setupCache] = [join(data, "origin"), join(data, "cache")];
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], { cwd: origin });
  mkdirSync(origin);
  git("init", "-qb", "main");
  const env = process.env;
  const mirror = await openMirror({ folder: join(data, "mirror"), url: origin, token: async () => "dummy", env });
  const engine = await selectEngine(name, { image: TEST_IMAGE, env });
  const warnings = [];
  const log = { warn: ({ err }) => warnings.push(err.message) };
  let opened = 0;
  return {
    warnings,
    async commit(files) {
      for (const [path, text] of Object.entries(files)) {
        mkdirSync(dirname(join(origin, path)), { recursive: true });
        writeFileSync(join(origin, path), text);
      }
      git("add", "-A");
      git("commit", "-qm", "Change");
      return (await mirror.fetch(["refs/heads/main"])).get("refs/heads/main");
    },
    async open(commit, { policy = commit, action = "ask", config = {}, services = {} } = {}) {
      const workspace = join(data, `workspace-${++opened}`);
      await mirror.checkout(commit, workspace);
      const sandbox = startSandbox(workspace, { engine, borrowed: [mirror.objects], services });
      const parts = { config: configOf(config), environment: configOf(config), engine, log, setupCache };
      const subject = { id: commit, versions: () => mirror.versions(commit) };
      const cache = openSetupCache(parts, subject, TEST_IMAGE, new AbortController().signal);
      const entry = await cache?.find(new Doorman(() => ({ action })));
      const restored = entry && (await cache.restore(entry, sandbox)) && entry.manifest;
      const save = !entry && policy === commit ? await cache?.watch(sandbox) : undefined;
      async function shell(command) {
        const { exitCode, output } = await run(sandbox, `set -e; ${command}`);
        expect(exitCode, output).toBe(0);
        return output;
      }
      return { restored, save, shell };
    },
  };
}

for (const { name, present } of ENGINES) {
  describeWith(name, present, `the setup cache under ${name}`, () => {
    test("another sandbox gets what setup left, wherever that is, until what it read changes", async () => {
      const { commit, open, warnings } = await project(name);
      const first = await commit({ "src/é.c": "one\n", "docs/a.md": "", "deps.lock": "1\n", "tracked.txt": "old\n" });
      const fresh = await open(first);
      await fresh.shell(`
        mkdir -p out ~/go/mod; cat src/* > out/built; echo new > tracked.txt; head -c 3000000 /dev/urandom > out/large
        echo 'echo tool' > ~/tool; chmod +x ~/tool; ln -s ~/tool out/link; ln out/built out/twin
        echo module > ~/go/mod/a; chmod -R a-w ~/go; echo temporary > /tmp/left; touch "$(printf 'out/-\\377\\n\\\\n')"`);
      await fresh.save(["packages.example.com"]);
      const look = `out/link; cat out/built tracked.txt ~/go/mod/a /tmp/left; cksum out/large; git status --short
        stat -c '%N %a %h %y' out/* ~/go/mod`;
      const expected = await fresh.shell(look);
      await fresh.shell("echo agent > out/built");

      const later = await open(await commit({ "docs/a.md": "edited" }), { policy: first });
      expect(later.restored).toMatchObject({ commit: first, hosts: ["packages.example.com"] });
      expect(await later.shell(look)).toBe(expected);

      const branch = await open(await commit({ "src/é.c": "two\n" }), { policy: first });
      expect([branch.restored, branch.save, warnings]).toEqual([undefined, undefined, []]);
    });

    if (name === "docker") {
      test("a setup that uses a service is not cached, since the next sandbox's service is fresh", async () => {
        const { commit, open, warnings } = await project(name);
        const serve = "use IO::Socket; $s = IO::Socket::INET->new(LocalPort => 7000, Listen => 9); 1 while $s->accept";
        const ready = "bash -c ': </dev/tcp/127.0.0.1/7000'";
        const services = { db: { image: TEST_IMAGE, variables: {}, command: ["perl", "-e", serve], ready } };
        const first = await commit({ a: "1" });
        for (const command of [": </dev/tcp/db/7000", "touch ~/installed"]) {
          const { restored, shell, save } = await open(first, { services });
          expect(restored).toBeUndefined();
          await shell(command);
          await save([]);
          expect(warnings).toEqual(["it used a service"]);
        }
      });
    }

    if (name !== "bwrap") return;

    test("a setup that asks git is tied to its commit, and none is used past a deny or when switched off", async () => {
      const { commit, open } = await project(name);
      const first = await commit({ a: "1" });
      const fresh = await open(first);
      await fresh.shell("git rev-parse HEAD > version");
      await fresh.save(["packages.example.com"]);
      expect(await (await open(first)).shell("cat version")).toContain(first);
      expect((await open(first, { action: "deny" })).restored).toBeUndefined();
      expect((await open(first, { config: { setupCache: { enabled: false, files: [] } } })).restored).toBeUndefined();
      expect((await open(await commit({ a: "2" }))).restored).toBeUndefined();
    });

    test("a file that a script only tests for makes setup run again when it lands", async () => {
      const { commit, open } = await project(name);
      const first = await commit({ "bin/install": "[ -s config/strict ] && touch ~/on; true", "config/other": "1" });
      const fresh = await open(first);
      await fresh.shell("sh bin/install");
      await fresh.save([]);
      const fits = async (files) => Boolean((await open(await commit(files), { policy: first })).restored);
      expect([await fits({ "config/unrelated": "1" }), await fits({ "config/strict": "1" })]).toEqual([true, false]);
    });

    test("a helper that outlives its command by a moment does not keep setup from being cached", async () => {
      const { commit, open } = await project(name);
      const first = await commit({ a: "1" });
      const fresh = await open(first);
      await fresh.shell("(sleep 1; touch late) >/dev/null 2>&1 &");
      await fresh.save([]);
      expect(await (await open(first)).shell("ls")).toContain("late");
    });

    test.each([
      ["sleep 60 &", "it left a process running"],
      ["rm a", "it deleted a"],
      ["truncate -s 3G large", "it wrote more than 2048 MiB"],
    ])("%s is not cached", async (command, warning) => {
      const { commit, open, warnings } = await project(name);
      const fresh = await open(await commit({ a: "1" }));
      await fresh.shell(command);
      await fresh.save([]);
      expect(warnings).toEqual([warning]);
    });
  });
}
