import { chmodSync, chownSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { selectEngine } from "../../src/sandbox/engines.ts";
import { ENGINES, TEST_IMAGE } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

async function start(name, { env = process.env, workspace = emptyFolder(), ...spec } = {}) {
  const sandbox = startSandbox(workspace, { engine: await selectEngine(name, { image: TEST_IMAGE, env }), ...spec });
  return { sandbox, say: async (command, options) => (await run(sandbox, command, options)).output.trim() };
}

function writeTree(root, files) {
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), text, { mode: 0o755 });
  }
}

test("variables are expanded as text, in order, and a command's own come last", async () => {
  const variables = {
    FIRST: "one",
    SECOND: "$FIRST/$FIRST_NOT/\x24{FIRST}x $(touch ran) `touch ran` pa$$word $LATER",
    LATER: "$LATER:two",
    PATH: "$HOME/tools:$PATH",
  };
  const { say } = await start("none", { variables });
  expect(await say("printenv SECOND LATER; ls")).toBe(
    "one/$FIRST_NOT/onex $(touch ran) `touch ran` pa$$word $LATER\n:two",
  );
  expect(await say('case $PATH in "$HOME/tools:$HOME/.venv/bin:"*) echo first;; esac')).toBe("first");
  expect(await say("printenv FIRST", { variables: { FIRST: "$FIRST more" } })).toBe("one more");
  expect(await say("printenv FIRST")).toBe("one");
});

test("a variable that multiplies is refused by name", async () => {
  const steps = Array.from({ length: 60 }, (_, n) => [`V${n + 1}`, `$V${n}$V${n}`]);
  const { say } = await start("none", { variables: { V0: "x", ...Object.fromEntries(steps) } });
  await expect(say("true")).rejects.toThrow("The variable V17 is longer than 128 KiB");
});

test("variables reach servers, and cannot break the tool host or what runs on its Node", async () => {
  const variables = { NODE_OPTIONS: "--require=/missing.cjs", PATH: "/nowhere", GIT_DIR: "/nowhere", GREETING: "hi" };
  const workspace = emptyFolder();
  const { sandbox, say } = await start("none", { workspace, variables });
  const outputOf = async (id, program) => {
    await sandbox.call("channel.open", { id, program });
    return Buffer.from((await sandbox.call("channel.read", { id })).data, "base64").toString();
  };
  expect(await say("echo $PATH")).toBe("/nowhere");
  expect(await outputOf("server", { command: ["/bin/sh", "-c", "echo $GREETING"] })).toBe("hi\n");
  expect(await outputOf("plugin", { node: "console.log(process.env.GREETING)" })).toBe("hi\n");
});

test("npm installs into the home, and a plain test run asks for no host", async () => {
  const workspace = emptyFolder();
  const manifest = { name: "greet", version: "1.0.0", bin: "greet.sh", scripts: { test: "true" } };
  writeTree(workspace, { "package.json": JSON.stringify(manifest), "greet.sh": "#!/bin/sh\necho hello\n" });
  const asked = [];
  const { say } = await start("none", { workspace, egress: { admits: (host) => !asked.push(host), private: [] } });
  expect(await say("npm test >/dev/null && npm install -g . >/dev/null && greet && ls ~/.local/bin")).toBe(
    "hello\ngreet",
  );
  expect(asked).toEqual([]);
});

for (const { name, present } of ENGINES) {
  describeWith(name, present, `programs under ${name}`, () => {
    test("run as a named user with a home, whose programs come first on PATH", async () => {
      const workspace = emptyFolder();
      chownSync(workspace, process.getuid() || 4321, process.getgid() || 4321);
      const { say } = await start(name, { workspace, inPlace: true, variables: { DATA: "$HOME/data" } });
      expect(await say("echo $(whoami) $(id -gn) $USER $LOGNAME")).toBe(Array(4).fill("countersign").join(" "));
      expect(await say("getent passwd $(id -u) | cut -d: -f6; echo $DATA")).toBe("/var/tmp/home\n/var/tmp/home/data");
      expect(await say("echo $PATH | cut -d: -f1-5 | sed s,$HOME,~,g")).toBe(
        "~/.venv/bin:~/.local/bin:~/.cargo/bin:~/go/bin:~/.bun/bin",
      );
      expect(await say("echo found | rg found")).toBe("found");
    });
  });
}

describeWith("bwrap", ENGINES[2].present, "the worker's toolchains under bwrap", () => {
  test("are there, read-only, without what lies beside them", async () => {
    const home = emptyFolder();
    chmodSync(home, 0o700);
    const prints = (text) => `#!/bin/sh\necho ${text}\n`;
    writeTree(home, {
      ".cargo/bin/rustup": '#!/bin/sh\nexec "$RUSTUP_HOME"/toolchains/stable/bin/rustc\n',
      ".cargo/bin/private-tool": "secret",
      ".cargo/credentials.toml": "secret",
      ".rustup/settings.toml": 'default_toolchain = "stable"\n',
      ".rustup/toolchains/stable/bin/rustc": prints("rust"),
      ".pyenv/shims/python3": prints("shim"),
      ".pyenv/version": "3.9.1\n",
      ".pyenv/versions/3.9.1/bin/python3": prints("3.9"),
      ".pyenv/versions/3.9.1/include/Python.h": "",
      ".pyenv/versions/3.9.1/pip.conf": "secret",
      ".pyenv/versions/3.12.0/bin/python3": prints("3.12"),
      ".pyenv/versions/3.12.0/include/Python.h": "",
      "maven/bin/mvn": prints("maven"),
      "maven/boot/classworlds.jar": "",
      "maven/conf/settings.xml": "secret",
      ".local/bin/uv": prints("uv"),
      ".local/bin/deploy": "secret",
    });
    symlinkSync("rustup", join(home, ".cargo/bin/rustc"));
    const folders = [".cargo/bin", ".pyenv/shims", "maven/bin", ".local/bin"].map((folder) => join(home, folder));
    const { say } = await start("bwrap", { env: { HOME: home, PATH: [...folders, "/usr/bin", "/bin"].join(":") } });

    expect(await say("echo $(rustc) $(python3) $(mvn) $(uv)")).toBe("rust 3.9 maven uv");
    expect(await say(`grep -rl secret ${home}; find /etc/maven -name 'settings*' 2>/dev/null`)).toBe("");
    expect(await say(`touch ${home}/.pyenv/versions/3.9.1/bin/new`)).toContain("Read-only");
    expect(existsSync(join(home, ".pyenv/versions/3.9.1/bin/new"))).toBe(false);
  });
});
