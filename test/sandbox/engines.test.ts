import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { chmodSync, chownSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { probeEngine, selectEngine } from "../../src/sandbox/engines.ts";
import { SandboxError } from "../../src/sandbox/sandbox.ts";
import { ENGINES, leftoverContainers, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

const PATIENCE = { timeout: 60_000, interval: 200 };

for (const { name, present } of ENGINES) {
  const select = () => selectEngine(name, { image: TEST_IMAGE, env: process.env });

  async function start(workspace, spec = {}) {
    const label = randomUUID();
    const sandbox = startSandbox(workspace, { engine: await select(), label, ...spec });
    const say = async (command) => (await run(sandbox, command)).output.trim();
    return { sandbox, say, containers: () => leftoverContainers(name, label) };
  }

  describeWith(name, present, `the engine ${name}`, () => {
    test("shows nothing of the worker: no variable, file, network or privilege", async () => {
      const secret = `dummy-${randomUUID()}`;
      for (const key of ["GITHUB_TOKEN", "OPENAI_API_KEY", "FTP_PROXY"]) vi.stubEnv(key, secret);
      onTestFinished(() => void vi.unstubAllEnvs());
      const outside = emptyFolder();
      chmodSync(outside, 0o755);
      writeFileSync(join(outside, "key.pem"), secret);
      const server = createServer((socket) => socket.end()).listen(0, "127.0.0.1");
      onTestFinished(() => void server.close());
      await once(server, "listening");
      const connect = `: < /dev/tcp/127.0.0.1/${server.address().port}`;
      await execa("bash", ["-c", connect]);
      const workspace = emptyFolder();
      symlinkSync(join(outside, "key.pem"), join(workspace, "link"));
      const { say } = await start(workspace);

      const environments = await say("env; cat /proc/*/environ /proc/*/cmdline | tr '\\0' ' '");
      expect(environments).toContain("HOME=/var/tmp/home");
      expect(environments).not.toContain(secret);
      for (const path of [outside, "link", import.meta.filename]) {
        expect(await say(`cat '${path}'`)).toContain("No such file");
      }
      expect(statSync(join(outside, "key.pem")).uid).toBe(process.getuid());
      expect(await say("tail -n +3 /proc/net/dev | cut -d: -f1")).toBe("lo");
      expect(await say(connect)).toContain("Connection refused");
      expect(await say("id -u")).toMatch(/^[1-9]\d*$/);
      const status = await say("cat /proc/self/status");
      for (const set of ["Prm", "Eff", "Bnd", "Amb"]) expect(status).toContain(`Cap${set}:\t0000000000000000`);
      expect(status).toContain("NoNewPrivs:\t1");
    });

    test("a second sandbox can read a workspace and its history, and change nothing", async () => {
      const workspace = emptyFolder();
      const first = await start(workspace);
      await first.say("git init -q && echo old > a && git add . && git commit -qm first && echo new > a");
      await first.say("mkdir locked && chmod 500 locked");
      const { sandbox, say } = await start(workspace, { readOnly: true });

      expect(await say("id -u")).toBe(await first.say("id -u"));
      expect(await say("git status --short && git log --format=%s && git diff | tail -1")).toBe("M a\nfirst\n+new");
      for (const command of ["touch b", "rm a", "git add a"]) expect(await say(command)).toContain("Read-only");
      await sandbox.close();
      expect(await first.say("stat -c %a locked && touch b && ls b")).toBe("500\nb");
    });

    test("is a place to work, and leaves nothing but the workspace", async () => {
      const workspace = emptyFolder('countersign, "odd": name-');
      const borrowed = join(emptyFolder("countersign-borrowed,"), "objects");
      mkdirSync(borrowed);
      chmodSync(borrowed, 0o777);
      writeFileSync(join(borrowed, "pack"), "lent");
      writeFileSync(join(workspace, "old.txt"), "old\n");
      const { sandbox, say, containers } = await start(workspace, { borrowed: [borrowed] });

      expect(await say("pwd")).toBe(sandbox.root);
      expect(await say(`cat '${borrowed}/pack'`)).toBe("lent");
      expect(await say(`touch '${borrowed}/new'`)).toContain("Read-only");
      expect(await say("touch /.countersign/new")).toMatch(/Read-only|Permission denied/);
      expect(await say("touch ~/a /tmp/a /dev/shm/a && echo new >> old.txt && echo ok > /dev/stderr")).toBe("ok");
      expect(await say("git init -q && git add . && git commit -qm first && git log --format=%an")).toBe("Countersign");
      expect(await say("/.countersign/rg --count new old.txt")).toBe("1");
      expect(await say("getent hosts localhost")).toContain("localhost");
      await say("mkdir -p locked/in && touch locked/in/file && chmod 000 locked/in locked; setsid sleep 600 &");
      if (name === "bwrap") {
        expect(await say("node --version")).toBe(process.version);
        expect(await say("ls /etc/shadow")).toContain("No such file");
        expect(await say("find /usr/src /usr/local/etc -mindepth 1 2>/dev/null")).toBe("");
      } else {
        const [id] = await containers();
        const [{ HostConfig }] = JSON.parse((await execa(name, ["inspect", id])).stdout);
        expect(HostConfig).toMatchObject({ Memory: 4 * 2 ** 30, PidsLimit: 2048 });
        expect(HostConfig.NanoCpus).toBeGreaterThan(0);
      }

      await Promise.all([sandbox.close(), sandbox.close()]);
      expect(await containers()).toEqual([]);
      expect(readFileSync(join(workspace, "old.txt"), "utf8")).toBe("old\nnew\n");
      rmSync(workspace, { recursive: true });
    });

    test("snapshots a checkout that borrows its objects", async () => {
      const [origin, workspace] = [emptyFolder(), emptyFolder()];
      await execa("git", ["init", "--quiet", origin]);
      writeFileSync(join(origin, "kept.txt"), "kept\n");
      await execa("git", ["-C", origin, "add", "."]);
      const identity = ["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.com"];
      await execa("git", ["-C", origin, ...identity, "commit", "--message=first"]);
      await execa("git", ["clone", "--shared", origin, workspace]);
      const { sandbox, say } = await start(workspace, { borrowed: [join(origin, ".git/objects")] });

      const { tree } = await sandbox.call("snapshot.take", {});
      expect(tree).toBe(await say("git rev-parse HEAD^{tree}"));
      expect(await say("rm kept.txt; git status --short")).toBe("D kept.txt");
      await sandbox.call("snapshot.restore", { tree, packs: [] });
      expect(await say("cat kept.txt")).toBe("kept");
    });

    test("an abort and a timeout reach grandchildren", async () => {
      const { sandbox, say } = await start(emptyFolder());
      const family = "sh -c 'sleep 600 & echo $!; wait' & wait";
      const state = (pid) => say(`test -e /proc/${pid.trim()} && echo there || echo gone`);

      const stop = new AbortController();
      let pid = "";
      const running = run(sandbox, family, { signal: stop.signal, onOutput: (text) => (pid += text) });
      await expect.poll(() => pid, PATIENCE).toMatch(/^\d+\n/);
      expect(await state(pid)).toBe("there");
      stop.abort(new Error("enough"));
      await expect(running).rejects.toThrow("enough");
      expect(await state(pid)).toBe("gone");

      const late = await run(sandbox, family, { timeoutMs: 2000 });
      expect(late).toMatchObject({ timedOut: true, exitCode: null, output: expect.stringMatching(/^\d+\n/) });
      expect(await state(late.output)).toBe("gone");
    });

    test.each([
      ["its own", process.getuid()],
      ["another user's", process.getuid() || 4321],
    ])("keeps the owner of %s checkout when in place", async (_, uid) => {
      const workspace = emptyFolder();
      chownSync(workspace, uid, process.getgid());
      const { sandbox, say } = await start(workspace, { inPlace: true });
      expect(await say("touch new && grep CapEff /proc/self/status")).toBe("CapEff:\t0000000000000000");
      await sandbox.close();
      expect([statSync(workspace).uid, statSync(join(workspace, "new")).uid]).toEqual([uid, uid]);
    });

    test("ends at its time limit, and leaves no container", async () => {
      const { sandbox, containers } = await start(emptyFolder(), { lifetimeMs: 3000 });
      await expect(run(sandbox, "sleep 600")).rejects.toThrow(/time limit/);
      await sandbox.close();
      expect(await containers()).toEqual([]);
    });

    test("removes a sandbox whose tool host hangs", async () => {
      const workspace = emptyFolder();
      const { sandbox, containers } = await start(workspace);
      const stuck = run(sandbox, "kill -STOP $PPID; touch stopped").catch((error) => error);
      await expect.poll(() => statSync(join(workspace, "stopped")).isFile(), PATIENCE).toBe(true);
      await sandbox.close();
      expect(await stuck).toBeInstanceOf(SandboxError);
      expect(await containers()).toEqual([]);
    });

    test("passes the probe", async () => {
      await expect(probeEngine(await select(), TEST_IMAGE)).resolves.toBeUndefined();
    });
  });
}
