// The harness is all that judges the code: tests, their data, the scripts that run them, and their runners' settings.
import { posix } from "node:path";
import type { CommitFiles, Edit, Stage, Version } from "../../../git/types.ts";
import { isManifest, pathMatcher } from "../../setup/paths.ts";
import { without } from "../results/results.ts";
import { calledScripts } from "./called-scripts.ts";
import { declaredTests } from "./declared-tests.ts";
import { inlineTestsGraft, settingsGraft } from "./sections.ts";

/** No source file or manifest is larger. */
const MAX_TEXT_BYTES = 4 * 2 ** 20;
const COUNTED_LANGUAGES = /\.(?:[cm]?[jt]sx?|py|go|rs|java|kt|rb)$/;

const TEST_DATA = [
  "**/{__snapshots__,tap-snapshots,__mocks__,__fixtures__,fixtures,testdata}/**",
  "**/*.{snap,snapshot,golden}",
];
const SETTINGS = [
  "{Makefile,GNUmakefile,makefile,*.mk,justfile,Taskfile.yml,Rakefile,mvnw,gradlew,.pre-commit-config.yaml}",
  "{jest,vitest,vite,karma,playwright,cypress,ava,eslint,prettier}.{config,conf,setup,workspace}.*",
  "{.mocharc,.taprc,.nycrc,.c8rc,.eslintrc,.prettierrc,biome.json,setupTests.}*",
  "{mocha.opts,.eslintignore,.prettierignore,.npmrc,turbo.json,tsconfig*.json}",
  "{conftest.py,noxfile.py,sitecustomize.py,runtests.py,pyrightconfig.json,.coveragerc,.flake8,.pylintrc}",
  "{,.}{pytest,tox,mypy,ruff,clippy,rustfmt,nextest}.{ini,toml}",
  "{.golangci.*,.cargo/config*,.mvn/*.config,.rspec,.rubocop.yml,phpunit.xml*}",
].map((glob) => `**/${glob}`);

export interface Sides {
  readonly stage: Stage;
  readonly base: string;
  readonly tree: string;
  /** Where the base's scripts are read from. */
  readonly files: CommitFiles;
  /** Paths of which the base has no usable version, such as a merge's conflicts. */
  readonly unsettled?: readonly string[];
}

/** What a change does to the harness. */
export interface Harness {
  /** The new code, with the base's harness. */
  readonly oldTests?: string;
  /** The new code and the new tests, with the base's scripts and settings. */
  readonly oldSettings?: string;
  /** The old code, with the change's harness. */
  readonly newTests?: string;
  /** The files in which tests, or their data, were edited or deleted. */
  readonly edited: readonly string[];
  readonly added: readonly string[];
  readonly settings: readonly string[];
  /** The test files that were deleted, and not moved. */
  readonly deleted: readonly string[];
  /** The tests that the base declares, and the change no longer does or always skips. */
  readonly undeclared: readonly { readonly path: string; readonly name: string }[];
  /** How many more tests that always run are declared. */
  readonly declared: number;
  /** Whether the base has tests in a language whose runners we can read. */
  readonly countable: boolean;
}

interface File extends Edit {
  readonly role: "test" | "setting" | "code";
  readonly old: string;
  readonly text: string;
  /** For a file that is only partly harness: the new file with the old part, and the old file with the new part. */
  readonly mixed?: { readonly reverted: string; readonly advanced: string };
}

export async function examineHarness(
  sides: Sides,
  { checks, tests: globs }: { checks: readonly string[]; tests: readonly string[] },
): Promise<Harness> {
  const { stage, base, tree } = sides;
  const paths = new Set(await sides.files.list(""));
  const [isTest, isData] = await Promise.all([pathMatcher(globs), pathMatcher(TEST_DATA)]);
  const files = await classify(sides, paths, checks, (path) => isTest(path) || isData(path));
  const [tests, settings] = [
    files.filter(({ role }) => role === "test"),
    files.filter(({ role }) => role === "setting"),
  ];

  /** `from`, with these files' harness as `to` has it. */
  async function mix(from: string, to: string, chosen: readonly File[]): Promise<string> {
    const whole = new Set(chosen.filter(({ mixed }) => !mixed).map(({ path }) => path));
    const parts = chosen.flatMap(({ path, mixed }) =>
      mixed ? [[path, to === base ? mixed.reverted : mixed.advanced] as const] : [],
    );
    const mixture = await stage.part({ from, to }, (path) => whole.has(path));
    return parts.length > 0 ? stage.withFiles(mixture, new Map(parts)) : mixture;
  }

  const code = files.filter(
    ({ role, path, mixed, old }) => !isManifest(path) && (mixed ? mixed.reverted !== old : role === "code"),
  );
  // A new test may need a new dependency. Where dependencies are all that changed, they are the fix.
  const manifests = files.filter(({ path }) => code.length > 0 && isManifest(path));
  const advanced = [
    ...[...tests, ...settings].filter((file) => !manifests.includes(file)),
    ...manifests.map((file) => ({ ...file, mixed: undefined })),
  ];
  // Inline tests that are all gone may have moved with their code. If not, they are found missing when the rest run.
  const restorable = tests.filter(
    ({ mixed, text }) => !mixed || declaredTests(text).length > 0 || /cfg\(test/.test(text),
  );
  const removed = tests.filter(({ after }) => !after);
  const writesTests = tests.some(({ after }) => after);
  const [oldTests, oldSettings, newTests] = [
    tests.length + settings.length > 0 ? await mix(tree, base, [...restorable, ...settings]) : undefined,
    writesTests && settings.length > 0 ? await mix(tree, base, [...removed, ...settings]) : undefined,
    writesTests ? await mix(base, tree, advanced) : undefined,
  ].map((mixture) => (mixture === tree ? undefined : mixture));

  const sources = files.filter(({ path, role }) => !isData(path) && (role === "test" || inlineTestsGraft(path)));
  const before = sources.flatMap(({ path, old }) => declaredTests(old).map((test) => ({ path, ...test })));
  const after = sources.flatMap(({ text }) => declaredTests(text));
  const namesOf = (list: typeof after): string[] => list.map(({ name }) => name);
  const gone = new Set(without(namesOf(before), namesOf(after)));
  const kept = new Set(sources.flatMap(({ path, text }) => declaredTests(text).map(({ name }) => `${path}\0${name}`)));
  return {
    oldTests,
    oldSettings,
    newTests,
    edited: pathsOf(tests.filter(({ before }) => before)),
    added: pathsOf(tests.filter(({ before }) => !before)),
    settings: pathsOf(settings),
    deleted: pathsOf(notMoved(removed, tests).filter(({ path }) => !isData(path))),
    undeclared: before.filter(({ path, name }) => gone.has(name) && !kept.has(`${path}\0${name}`)),
    declared: without(namesOf(after.filter(({ conditional }) => !conditional)), namesOf(before)).length,
    countable: [...paths].some((path) => COUNTED_LANGUAGES.test(path) && (isTest(path) || inlineTestsGraft(path))),
  };
}

async function classify(
  { stage, base, tree, files, unsettled = [] }: Sides,
  paths: ReadonlySet<string>,
  checks: readonly string[],
  isTest: (path: string) => boolean,
): Promise<File[]> {
  const [edits, isSetting, called] = await Promise.all([
    stage.edits(base, tree),
    pathMatcher(SETTINGS),
    calledScripts(checks, paths, files),
  ]);
  const folders = new Set([...paths].map((path) => posix.dirname(path)));
  const wanted = edits.filter(({ path }) => isTest(path) || settingsGraft(path) || inlineTestsGraft(path));
  const versions = wanted.flatMap(({ before, after }) => [before, after]).filter(isText);
  const contents = await stage.read(versions);
  const texts = new Map(versions.map(({ id }, index) => [id, contents[index]?.toString() ?? ""]));

  return edits.map((edit): File => {
    const { path, before, after } = edit;
    const [old = "", text = ""] = [before, after].map((version) => version && texts.get(version.id));
    const file = { ...edit, old, text };
    if (unsettled.includes(path)) return { ...file, old: text, role: "code" };
    // The settings of a new package govern none of the base's tests.
    const governs = folders.has(posix.dirname(path));
    if (governs && isSetting(path)) return { ...file, role: "setting" };
    if (isTest(path)) return { ...file, role: "test" };
    if (called.has(path)) return { ...file, role: "setting" };

    const inline = before && after && inlineTestsGraft(path);
    const graft = inline || (governs && settingsGraft(path));
    if (!graft || [before, after].some((version) => version && !isText(version))) return { ...file, role: "code" };
    if (!after) return { ...file, role: graft(old, "") === old ? "code" : "setting" };
    const mixed = { reverted: graft(text, old), advanced: graft(old, text) };
    return mixed.reverted === text ? { ...file, role: "code" } : { ...file, role: inline ? "test" : "setting", mixed };
  });
}

function isText(version: Version | undefined): version is Version {
  return (version?.kind === "file" || version?.kind === "executable") && version.bytes <= MAX_TEXT_BYTES;
}

/** Those of the deleted files whose lines are not, for the most part, new in test files of the same kind. */
function notMoved(removed: readonly File[], tests: readonly File[]): File[] {
  const linesOf = (path: string, text: string): string[] => {
    const kind = posix.extname(path);
    return text.split("\n").flatMap((line) => (line.trim() ? `${kind} ${line.trim()}` : []));
  };
  const written = new Set(tests.flatMap(({ path, old, text }) => without(linesOf(path, text), linesOf(path, old))));
  return removed.filter(({ path, old }) => {
    const lines = linesOf(path, old);
    return lines.filter((line) => written.has(line)).length < lines.length / 2;
  });
}

function pathsOf(files: readonly File[]): string[] {
  return files.map(({ path }) => path);
}
