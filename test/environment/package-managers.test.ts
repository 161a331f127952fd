// Real package managers, against registries on loopback that speak TLS and demand a credential.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { describeWith } from "../support/needs.ts";
import {
  basic,
  digest,
  hasPackageTools,
  PACKAGE_TOOLS,
  sandboxWith,
  servePaths,
  TOKEN,
  tarball,
  writeFiles,
} from "../support/registries.ts";
import { emptyFolder } from "../support/sandbox.ts";

/** Python's own `zipfile -c` would add entries for folders, which Go refuses. */
function zip(files) {
  const script = "import sys, zipfile\nwith zipfile.ZipFile('out.zip', 'w') as z: [z.write(p) for p in sys.argv[1:]]";
  const cwd = writeFiles(emptyFolder(), files);
  execFileSync(join(PACKAGE_TOOLS, "python/bin/python"), ["-c", script, ...Object.keys(files)], { cwd });
  return readFileSync(join(cwd, "out.zip"));
}

describeWith("the package tools", hasPackageTools, "Python", () => {
  function project(name) {
    const [module, info] = [name.replace("-", "_"), `${name.replace("-", "_")}-1.0.dist-info`];
    const file = `${module}-1.0-py3-none-any.whl`;
    const wheel = zip({
      [`${module}.py`]: `print("${name}")\n`,
      [`${info}/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: 1.0\n`,
      [`${info}/WHEEL`]: "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
      [`${info}/RECORD`]: "",
    });
    const hash = digest("sha256", wheel);
    const page = `<!DOCTYPE html><a href="../../packages/${file}#sha256=${hash}">${file}</a>`;
    return { file, hash, paths: { [`/pypi/simple/${name}/`]: page, [`/pypi/packages/${file}`]: wheel } };
  }
  const pyproject = (name) =>
    `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["${name}"]\n`;
  const variables = { UV_PYTHON: join(PACKAGE_TOOLS, "python/bin/python") };
  async function index(...projects) {
    const { https, seen } = await servePaths(
      Object.assign({}, ...projects.map(({ paths }) => paths)),
      basic("__token__"),
    );
    return { seen, entry: { type: "pypi", url: `${https}/pypi/simple`, token: TOKEN } };
  }

  test("pip takes a scope from one index and the rest from a mirror", async () => {
    const [own, mirror] = [await index(project("acme-core")), await index(project("plain"))];
    const { sh, doorman } = await sandboxWith([{ ...own.entry, scope: "acme" }, mirror.entry]);
    await sh("pip install --target . acme-core plain");
    expect(await sh("python3 acme_core.py; python3 plain.py")).toBe("acme-core\nplain");
    expect(own.seen.map(({ line }) => line).join()).not.toContain("plain");
    expect(doorman.takeRefused()).toEqual([]);
  });

  test("uv installs a lockfile of the public index from the mirror, and leaves its addresses", async () => {
    const [plain, other] = [project("plain"), project("other")];
    const address = `https://files.example.com/ab/cd/${plain.file}`;
    const locked = `version = 1\nrequires-python = ">=3.9"
      [[package]]
      name = "app"
      version = "1"
      source = { virtual = "." }
      dependencies = [{ name = "plain" }]
      [package.metadata]
      requires-dist = [{ name = "plain" }]
      [[package]]
      name = "plain"
      version = "1.0"
      source = { registry = "https://index.example.com/simple" }
      wheels = [{ url = "${address}", hash = "sha256:${plain.hash}" }]\n`.replace(/^ +/gm, "");
    const files = { "pyproject.toml": pyproject("plain"), "uv.lock": locked };
    const { sh, read, doorman } = await sandboxWith([(await index(plain, other)).entry], { files, variables });
    expect(await sh("uv run --quiet --locked python -m plain")).toBe("plain");
    expect(read("uv.lock")).toBe(locked);
    expect(await sh("uv add --quiet other; uv run --quiet python -m other")).toBe("other");
    expect(read("uv.lock")).toContain(address);
    expect(doorman.takeRefused()).toEqual([]);
  });

  test("Poetry takes the public index's projects from a mirror that has its JSON API", async () => {
    const { file, hash, paths } = project("plain");
    const link = { filename: file, url: `/pypi/packages/${file}` };
    const page = { name: "plain", versions: ["1.0"], files: [{ ...link, hashes: { sha256: hash } }] };
    const info = {
      name: "plain",
      version: "1.0",
      summary: "",
      requires_dist: [],
      requires_python: null,
      yanked: false,
    };
    const release = { info, urls: [{ ...link, packagetype: "bdist_wheel", digests: { sha256: hash }, yanked: false }] };
    paths["/pypi/simple/plain/"] = JSON.stringify(page);
    paths["/pypi/pypi/plain/1.0/json"] = JSON.stringify(release);
    const files = { "pyproject.toml": `${pyproject("plain")}[tool.poetry]\npackage-mode = false\n` };
    const { sh, read, doorman } = await sandboxWith([(await index({ paths })).entry], { files });
    expect(await sh("poetry install >&2; poetry run python -m plain")).toMatch(/\nplain$/);
    expect(read("poetry.lock")).not.toContain("127.0.0.1");
    expect(doorman.takeRefused()).toEqual([]);
  });

  test("uv and Poetry reach the index that the project names", async () => {
    const { entry } = await index(project("acme-core"));
    const source = `name = "acme"\nurl = "${entry.url}"\n`;
    const tools = `[[tool.uv.index]]\n${source}[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\n${source}`;
    const files = { "pyproject.toml": pyproject("acme-core") + tools };
    const { sh, doorman } = await sandboxWith([{ ...entry, scope: "acme" }], { files, variables });
    expect(await sh("uv lock --quiet; uv run --quiet --locked python -m acme_core; rm -r .venv")).toBe("acme-core");
    expect(await sh("poetry install --quiet; poetry run python -m acme_core")).toBe("acme-core");
    expect(doorman.takeRefused()).toEqual([]);
  });
});

describeWith("the package tools", hasPackageTools, "Go", () => {
  test.each([["git.example.com/Acme"], [undefined]])("gets a module, with the scope %s", async (scope) => {
    const [module, path] = ["git.example.com/Acme/core", "/go/git.example.com/%21acme/core/@v"];
    const mod = `module ${module}\n`;
    const archive = zip({ [`${module}@v1.0.0/go.mod`]: mod, [`${module}@v1.0.0/core.go`]: "package core\n" });
    const paths = {
      [`${path}/v1.0.0.info`]: '{"Version":"v1.0.0"}',
      [`${path}/v1.0.0.mod`]: mod,
      [`${path}/v1.0.0.zip`]: archive,
    };
    const { https } = await servePaths(paths, basic("ci"));
    const files = { "go.mod": `module app\n\ngo 1.21\n\nrequire ${module} v1.0.0\n` };
    const variables = { GOFLAGS: "-modcacherw", ...(!scope && { GOSUMDB: "off" }) };
    const entry = { type: "go", url: `${https}/go`, username: "ci", token: TOKEN, scope };
    const { sh, read, doorman } = await sandboxWith([entry], { files, variables });
    await sh(`go mod download ${module}`);
    expect(read("go.sum")).toContain(`${module} v1.0.0 h1:`);
    expect(doorman.takeRefused()).toEqual([]);
    const usual = execFileSync("go", ["env", "GOPROXY"], { encoding: "utf8" }).trim();
    expect((await sh("go env GOPROXY")).replace(/^[^,]*,/, "")).toBe(scope ? usual : "direct");
  });
});

describeWith("the package tools", hasPackageTools, "Cargo", () => {
  test.each([["acme"], [undefined]])("gets a crate, with the scope %s", async (scope) => {
    const crate = tarball({
      "core1-1.0.0/Cargo.toml": '[package]\nname = "core1"\nversion = "1.0.0"\n',
      "core1-1.0.0/src/lib.rs": "",
    });
    const version = { name: "core1", vers: "1.0.0", deps: [], features: {}, cksum: digest("sha256", crate) };
    const paths = { "/cargo/index/co/re/core1": JSON.stringify(version), "/cargo/crates/core1/1.0.0/download": crate };
    const { https } = await servePaths(paths, TOKEN);
    paths["/cargo/index/config.json"] = JSON.stringify({ dl: `${https}/cargo/crates`, "auth-required": true });
    const dependency = `core1 = { version = "1"${scope ? `, registry = "${scope}"` : ""} }`;
    const files = {
      "Cargo.toml": `[package]\nname = "app"\nversion = "1.0.0"\n[dependencies]\n${dependency}\n`,
      "src/lib.rs": "",
    };
    const variables = { RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), ".rustup") };
    const entry = { type: "cargo", url: `sparse+${https}/cargo/index/`, token: TOKEN, scope };
    const { sh, read, doorman } = await sandboxWith([entry], { files, variables });
    await sh(
      "cargo fetch; rm -r ~/.cargo/registry; cargo fetch --locked; ls ~/.cargo/registry/cache/*/core1-1.0.0.crate",
    );
    expect(read("Cargo.lock").includes(https)).toBe(scope !== undefined);
    expect(doorman.takeRefused()).toEqual([]);
  });
});

describeWith("the package tools", hasPackageTools, "Maven and Gradle", () => {
  const pom = (group, name, more = "") =>
    `<project><modelVersion>4.0.0</modelVersion><groupId>${group}</groupId><artifactId>${name}</artifactId>` +
    `<version>1</version><packaging>pom</packaging>${more}</project>`;
  const parent = (group, name) =>
    `<parent><groupId>${group}</groupId><artifactId>${name}</artifactId><version>1</version><relativePath/></parent>`;
  function artifact(group, name, more = "") {
    const path = `/maven/${group.replaceAll(".", "/")}/${name}/1/${name}-1.pom`;
    return { [path]: pom(group, name, more), [`${path}.sha1`]: digest("sha1", pom(group, name, more)) };
  }
  const gradleBuild = (repositories, module) => `repositories { ${repositories} }
    configurations { wanted }
    dependencies { wanted "${module}" }
    def wanted = configurations.wanted
    tasks.register("resolve") { doLast { wanted.resolve() } }`;
  const [MAVEN, GRADLE] = ["mvn --batch-mode validate", "gradle resolve"];

  test("take a group from one registry and the rest from a mirror", async () => {
    const own = await servePaths(artifact("com.acme", "core", parent("org.example", "base")), basic("ci"));
    const mirror = await servePaths(artifact("org.example", "base"), `Bearer ${TOKEN}`);
    const entries = [
      { type: "maven", url: `${own.https}/maven`, username: "ci", token: TOKEN, scope: "com.acme" },
      { type: "maven", url: `${mirror.http}/maven`, token: TOKEN },
    ];
    const files = {
      "pom.xml": pom("app", "app", parent("com.acme", "core")),
      "build.gradle": gradleBuild("mavenCentral()", "com.acme:core:1"),
    };
    const { sh, doorman } = await sandboxWith(entries, { files });
    await sh(`${MAVEN}; ${GRADLE}`);
    expect(own.seen.filter(({ line }) => /^GET .*core-1\.pom$/.test(line))).toHaveLength(2);
    expect(own.seen.map(({ line }) => line).join()).not.toContain("base");
    expect(doorman.takeRefused()).toEqual([]);
  });

  test("reach a repository in setup, and fetch from it later with no ask, unless it is denied", async () => {
    const { https, seen } = await servePaths(
      Object.assign({}, ...["early", "late", "last"].map((name) => artifact("org.example", name))),
    );
    const central = `<repositories><repository><id>central</id><url>${https}/maven</url></repository></repositories>`;
    const files = { "build.gradle": gradleBuild(`maven { url = "${https}/maven" }`, "org.example:late:1") };
    for (const name of ["early", "late", "last"])
      files[`${name}.xml`] = pom("app", "app", parent("org.example", name) + central);
    const rules = {};
    // A project's own options must not cut it off.
    const variables = { MAVEN_OPTS: "-Xmx256m", GRADLE_OPTS: "-Dorg.gradle.daemon=false" };
    const { sh, doorman, sandbox } = await sandboxWith([], { files, rules, variables, listed: ["127.0.0.1"] });

    const { hosts } = await doorman.duringSetup(async () => ({ output: await sh(`${MAVEN} --file early.xml`) }));
    sandbox.disconnect();
    expect(hosts).toEqual(["127.0.0.1"]);
    expect(await sh(`${MAVEN} --file late.xml; ${GRADLE}`)).not.toContain("instructed to use system properties");
    expect(seen.filter(({ line }) => /^GET .*late-1\.pom$/.test(line))).toHaveLength(2);
    expect(doorman.takeRefused()).toEqual([]);

    rules["127.0.0.1"] = "deny";
    await sh(`! ${MAVEN} --file last.xml`);
    expect(seen.map(({ line }) => line).join()).not.toContain("last");
  });
});
