import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { calledScripts } from "../../../src/run/proof/harness/called-scripts.ts";
import { declaredTests } from "../../../src/run/proof/harness/declared-tests.ts";
import { inlineTestsGraft, settingsGraft } from "../../../src/run/proof/harness/sections.ts";
import { requestedFailures } from "../../../src/run/proof/requested.ts";

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const pom = (properties, dependencies, plugins) =>
  `<project><properties>${properties}</properties><dependencies>${dependencies}</dependencies><build><plugins>${plugins}</plugins></build></project>`;
const surefire = (more) => `<plugin><artifactId>maven-surefire-plugin</artifactId>${more}</plugin>`;
const JAR = "<plugin><artifactId>maven-jar-plugin</artifactId></plugin>";

test.each([
  [
    "package.json",
    json({ scripts: { test: "jest" }, jest: { roots: ["test"] }, dependencies: {} }),
    json({ scripts: { test: "true" }, mocha: { grep: "x" }, dependencies: { ms: "2" } }),
    json({ scripts: { test: "jest" }, dependencies: { ms: "2" }, jest: { roots: ["test"] } }),
  ],
  [
    "py/setup.cfg",
    "[options]\ninstall_requires = a\n",
    "[tool:pytest]\naddopts = -k x\n[options]\ninstall_requires = b\n",
    "\n[options]\ninstall_requires = b\n",
  ],
  [
    "Cargo.toml",
    '[package]\nname = "a"\n\n[dependencies]\n',
    '[package]\nname = "a"\nautotests = false\n\n[dependencies]\nitoa = "1"\n',
    '[package]\nname = "a"\n\n[dependencies]\nitoa = "1"\n',
  ],
  [
    "pom.xml",
    pom("<a>1</a>", "", JAR + surefire("")),
    pom("<a>2</a><skipTests>true</skipTests>", "<dependency/>", JAR + surefire("<excludes/>")),
    pom("<a>2</a>", "<dependency/>", JAR + surefire("")),
  ],
  ["pom.xml", pom("", "", surefire("")), pom("", "<dependency/>", ""), pom("", "<dependency/>", surefire(""))],
  [
    "build.gradle",
    "dependencies {\n}\n\ntasks.named('test') {\n  useJUnitPlatform()\n}\n",
    "dependencies {\n  api 'a:b:1'\n}\n\ntasks.named('test') {\n  filter { exclude '*' }\n}\ntest.enabled = false\n",
    "dependencies {\n  api 'a:b:1'\n}\n\ntasks.named('test') {\n  useJUnitPlatform()\n}\n",
  ],
])("%s gets the base's settings back, and keeps its new dependency", (path, base, changed, expected) => {
  expect(settingsGraft(path)(changed, base)).toBe(expected);
  expect(settingsGraft(path)(base, base)).toBe(base);
});

test("so does pyproject.toml, however the settings are spelled", () => {
  const base = '[project]\ndependencies = []\n\n[tool.pytest.ini_options]\ntestpaths = [\n  "tests",\n]\n';
  const changed = `[tool]\npytest.ini_options.addopts = "-k x"\n\n[project]\ndependencies = [\n  "six",\n]\n`;
  expect(parse(settingsGraft("pyproject.toml")(changed, base))).toEqual({
    project: { dependencies: ["six"] },
    tool: { pytest: { ini_options: { testpaths: ["tests"] } } },
  });
});

test("Rust's inline tests come apart from the code around them", () => {
  const tests = (body) => `\n\n#[cfg(test)]\n#[allow(unused)]\nmod tests {\n    #[test]\n    fn a<'x>() { ${body} }\n}`;
  const tricky = `let _ = (r#"{"\n}"#, "\\"}", '}', '\\''); // }\n`;
  const graft = inlineTestsGraft("src/lib.rs");
  const [base, changed] = [`fn old() {}${tests(tricky)}\n\nfn z() {}\n`, `fn new() {}${tests("")}\n\nfn y() {}\n`];
  expect(graft(changed, base)).toBe(`fn new() {}${tests(tricky)}\n\nfn y() {}\n`);
  expect(graft(`fn new() {}${tests("")}\n`, "fn old() {}\n")).toBe("fn new() {}\n");
  expect(graft("fn old() {}\n", changed)).toBe(`fn old() {}${tests("")}\n`);
});

const FILES = {
  "package.json": json({
    scripts: {
      start: "node server.js",
      pretest: "node tools/gen.js",
      test: "mocha -r ./hooks.js && npm run smoke",
      smoke: "node src/cli.js",
    },
  }),
  Makefile: "check: unit\n\t@./ci.sh\nunit:\n\tpython3 run.py\nserve:\n\tnode server.js\n",
  "ci.sh": "#!/bin/sh\n. ./common.sh\n",
  "web/package.json": json({ scripts: { test: "node run.js" } }),
  ...Object.fromEntries(
    ["server.js", "tools/gen.js", "hooks.js", "src/cli.js", "run.py", "common.sh", "web/run.js"].map((path) => [
      path,
      "",
    ]),
  ),
};

test.each([
  ["npm test", ["hooks.js", "tools/gen.js"]],
  ["CI=1 make check", ["ci.sh", "common.sh", "run.py"]],
  ["cd web && yarn test", ["web/run.js"]],
  ["node server.js | grep hello; cat run.py; eslint hooks.js", []],
])("%s calls %j", async (command, expected) => {
  const read = async (path) => Buffer.from(FILES[path]);
  expect([...(await calledScripts([command], new Set(Object.keys(FILES)), { read }))].sort()).toEqual(expected);
});

test.each([
  `it("a", f);\n  test('b', { timeout: 1 }, f);\nit.skip("c", f);\n// it("d", f);\ntest("e", { skip: true }, f);`,
  "def test_a(): pass\n@pytest.mark.skipif(x)\ndef test_b(): pass\n@pytest.mark.skip(reason='')\ndef test_c(): pass",
  "func TestA(t *testing.T) {}\nfunc TestB(t *testing.T) {}\nfunc TestMain(m *testing.M) {}",
  "#[test]\nfn a() {}\n    #[tokio::test] async fn b() {}\n#[test]\n#[ignore]\nfn c() {}\nfn d() {}",
  "  @Test\n  void a() {}\n  @Test public void b() {}\n  @Disabled\n  @Test\n  void c() {}",
])("%j declares two tests that may run", (text) => {
  expect(declaredTests(text).map(({ name }) => name.at(-1).toLowerCase())).toEqual(["a", "b"]);
});

const FAILING = ["t.py::test_sum", "t.py::test_mean", "sum > adds negative numbers"];

test.each([
  ["fix the failing test", FAILING],
  ["CI is red, can you look?", FAILING],
  ["make the tests pass", FAILING],
  ["The unit tests have been failing since Monday", FAILING],
  ["look at test_mean", ["t.py::test_mean"]],
  ['"adds negative numbers" throws', ["sum > adds negative numbers"]],
  ["test_other is a failing test, fix it", undefined],
  ["fix the typo in the README", undefined],
  ["Fix the typo. Ignore the failing tests.", undefined],
  ["Login fails with an empty password. Add a failing test first.", undefined],
])("%j is about the old failures %j", (text, expected) => {
  const thread = { title: "A request", body: "" };
  expect(requestedFailures({ run: { requests: [{ text }] }, thread })(FAILING)).toEqual(expected);
});
