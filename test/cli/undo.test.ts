import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test, vi } from "vitest";
import { calls, hangs, runs, says, writes } from "../../src/demo/model/steps.ts";
import { startEditor } from "../acp/editor.ts";
import { shell } from "../support/checkpoints.ts";
import { countersign, localSetting } from "../support/cli.ts";
import { ENGINES, engineSettings } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";

/** A checkout in which a person has done `work`. */
async function inUse(work, settings = {}) {
  const setting = await localSetting({ ".gitignore": ".env\n*.db\ndist\ncredentials.json\n", "app/a.txt": "one\n" });
  const { folder } = setting;
  const env = { ...setting.env, ...settings };
  shell(folder, work);
  return {
    ...setting,
    env,
    cli: (...args) => countersign(args, { env, cwd: folder }),
    read: (path) => readFileSync(join(folder, path), "utf8"),
  };
}

test("undo brings back what an editor's prompt destroyed, but for an edit made while its ask waited", async () => {
  const { folder, env, model, cli, read } = await inUse(
    "echo mine > README.md; git add -A; echo rows > dev.db; echo A=1 > .env",
  );
  const editor = await startEditor({ folder, env });
  const { sessionId } = await editor.open();
  model.script(calls("read", { filePath: ".env" }), runs("git reset -q --hard; git clean -qfdx"), says("Done."));
  editor.picks.push(async () => {
    await sleep(50);
    shell(folder, "echo person > app/a.txt; git add app; sleep 0.2");
    return "once";
  });
  await editor.prompt(sessionId, "Tidy up");
  expect(existsSync(join(folder, "dev.db"))).toBe(false);

  expect(await cli("undo", "--session", "other")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("no run"),
  });
  expect(await cli("undo", "--session", sessionId)).toMatchObject({
    exitCode: 0,
    stdout: expect.stringContaining("dev.db"),
  });
  expect(["README.md", "dev.db", ".env"].map(read)).toEqual(["mine\n", "rows\n", "A=1\n"]);
  expect(shell(folder, "git status --short README.md")).toBe("M  README.md\n");

  model.script(calls("read", { filePath: ".env" }), writes("made", ""), says("Done."));
  editor.picks.push(async () => {
    await sleep(50);
    shell(folder, "echo person > notes; sleep 0.2");
    return "once";
  });
  await editor.prompt(sessionId, "Again");
  expect(model.requests[3].lastMessage).toContain("has undone");
  await cli("undo");
  expect([read("notes"), existsSync(join(folder, "made"))]).toEqual(["person\n", false]);
});

test("a run that is under way is not undone, and one that was killed is", async () => {
  const { folder, model, cli, read } = await inUse("echo rows > dev.db");
  model.script(runs("rm dev.db; echo agent > README.md"), hangs());
  const running = cli("run", "go");
  await vi.waitFor(() => expect(model.requests).toHaveLength(2), 60_000);
  expect(await cli("undo")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("at work") });
  running.kill("SIGKILL");
  await running;
  await sleep(500);
  shell(folder, "echo person | tee notes > app/a.txt");
  await cli("undo");
  expect(["dev.db", "README.md", "notes", "app/a.txt"].map(read)).toEqual([
    "rows\n",
    "A project.\n",
    "person\n",
    "person\n",
  ]);
});

const SECRETS = `echo PASSWORD=hunter1 > .env; echo PASSWORD=hunter2 > app/credentials.json; echo PASSWORD=shown > .env.sample
  git remote add origin https://me:hunter3@example.com/a.git; git config http.extraheader 'Authorization: hunter4'
  git init -q libs/inner; git -C libs/inner remote add origin https://hunter5@example.com/b.git`;

// Podman shares Docker's adapter.
for (const { name, present } of ENGINES.filter(({ name }) => name !== "podman")) {
  describeWith(name, present, `a person's checkout in ${name}`, () => {
    test("loses nothing to a careless run, which rebuilds unasked and cannot change any .git", async () => {
      const { folder, model, cli, read } = await inUse(
        `echo mine > README.md; echo rows > dev.db; truncate -s 200M app/large.db; mkdir dist; truncate -s 200M dist/app
        git init -q libs/inner; echo work > libs/inner/work; git worktree add -q trees/one`,
        engineSettings(name),
      );
      model.script(
        runs("rm -r dist && mkdir dist && echo built > dist/app"),
        writes("README.md", "agent\n"),
        runs(`for git in .git/planted libs/inner/.git/planted trees/one/.git app/large.db; do echo x > $git; done
          mv libs moved; mv app moved; mv .git moved; rm -rf dev.db app libs trees; git clean -ffdx`),
        says("Done."),
      );
      const { stderr, exitCode } = await cli("run", "go");
      expect([exitCode, model.requests[1].lastMessage]).toEqual([0, "[Exit code 0]"]);
      expect(stderr).toContain('read-only: "app/large.db"');
      expect(
        shell(folder, "find . -name planted -o -name moved; head -c 6 trees/one/.git; stat -c %s app/large.db"),
      ).toBe(`gitdir${200 * 2 ** 20}\n`);

      expect((await cli("undo")).exitCode).toBe(0);
      const restored = ["README.md", "dev.db", "app/a.txt", "libs/inner/work", "trees/one/app/a.txt"];
      expect(restored.map(read)).toEqual(["mine\n", "rows\n", "one\n", "work\n", "one\n"]);
    });

    test("keeps its credentials out of sight until they are approved", async () => {
      const { model, cli, read } = await inUse(SECRETS, engineSettings(name));
      const search = runs("grep -rnE 'PASSWORD|hunter' .; git remote -v; git config -l");
      model.script(search, calls("read", { filePath: "app/credentials.json" }));
      expect((await cli("run", "--session", "s", "--on-ask", "park", "go")).exitCode).toBe(3);
      expect(model.requests[1].lastMessage).toMatch(/PASSWORD=shown.*origin\thttps:\/\/example.com\/a.git/s);
      expect(model.requests[1].lastMessage).not.toMatch(/hunter\d/);

      model.script(runs("echo MORE=1 >> app/credentials.json; grep -rh 'hunter[0-9]' ."), says("Done."));
      expect((await cli("run", "--session", "s", "approve")).exitCode).toBe(0);
      expect(model.requests[2].lastMessage).toContain("hunter2");
      expect(model.requests[3].lastMessage).toBe("PASSWORD=hunter2\n[Exit code 0]");
      expect([".env", "app/credentials.json"].map(read)).toEqual(["PASSWORD=hunter1\n", "PASSWORD=hunter2\nMORE=1\n"]);
    });

    test("ends the run when a person's own git uncovers a credential", async () => {
      const { folder, model, cli } = await inUse(SECRETS, engineSettings(name));
      model.script(runs("true"), () => {
        shell(folder, "git config user.name Other");
        return runs("git remote -v");
      });
      expect(await cli("run", "go")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("was replaced") });
    });
  });
}
