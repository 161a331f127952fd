// What a command is for, judging by its words. Each pattern is tried on the words joined by spaces.
import { posix } from "node:path";
import { type Role, WHY } from "../plan.ts";

const anyOf = (...patterns: readonly string[]): RegExp => new RegExp(`^(?:${patterns.join("|")})(?: |$)`);
const raw = String.raw;
const WORDS = raw`(?: \S+)*?`;
const NODE = "(?:npm|pnpm|yarn|bun)";
const OPTIONS = raw`(?: (?:-[CFw]|--(?:prefix|dir|cwd|filter|workspace|directory|project)) [^-+\s]\S*| [-+]\S+)*`;

const VALUED_OPTIONS =
  /^(?:-[puc]|--(?:with(?:-editable|-requirements)?|(?:only-|no-)?group|extra|python|package|project|directory|from|env-file|resolution|source|include|omit|rcfile|concurrency|data-file))$/;

/** Programs that run the rest of their line. */
const WRAPPERS = anyOf(
  "sudo|env|time|nice|nohup|exec|command|cross-env|xvfb-run|[bp]?n?px|bunx|uvx|bash|sh|corepack(?= (?:pnpm|yarn))",
  raw`timeout \S+|${NODE} (?:exec|dlx|x)|(?:uv tool|uv|poetry|pdm|pipenv|pipx|coverage) run|bundle exec|python[\d.]*(?: -[^mc ]\S*(?: dev| error\S*)?)* -m`,
);

export interface Unwrapped {
  /** The wrappers, each with its options. */
  readonly wrappers: readonly (readonly string[])[];
  /** The command that they run. Its program is named without a folder. */
  readonly words: readonly string[];
  /** That program as it was written. */
  readonly path: string;
}

export function unwrap(all: readonly string[]): Unwrapped {
  const wrappers: string[][] = [];
  // Enough to tell what a command is, and little enough for any pattern.
  let [path = "", ...rest] = all.slice(0, 100).map((word) => word.slice(0, 300));
  for (;;) {
    const words = [posix.basename(path).replace(/^\$\{\w+\}(?=\w)/, ""), ...rest];
    let end = WRAPPERS.exec(words.join(" "))?.[0].trim().split(" ").length ?? 0;
    while (end > 0 && /^-|^\w+=/.test(words[end] ?? ""))
      end += words[end] !== "-c" && VALUED_OPTIONS.test(words[end] ?? "") ? 2 : 1;
    if (end === 0 || end >= words.length) return { wrappers, words, path };
    wrappers.push(words.slice(0, end));
    [path = "", ...rest] = words.slice(end);
  }
}

const SHIPS = raw`(?:[\w.-]+[:_-])?(?:publish|deploy|release|upload)(?:[:_.-]\S*)?`;

const PUBLISHES = anyOf(
  raw`(?!(?:echo|printf|cd|mkdir|cp|mv|rm|ls|cat|test|pytest|go|mvnw?|gradlew?) )\S+${OPTIONS}(?: run| run-script)? (?!(?:test|build)[:_-])${SHIPS}`,
  raw`(?:make|just|rake|lerna|changeset|nx|turbo|${NODE})${WORDS} (?:publish|deploy|release)`,
  raw`${SHIPS}|(?:node|python[\d.]*|ruby|tsx) \S*\b${SHIPS}`,
  raw`(?:git|gem|docker|podman|helm)${WORDS} (?:push|--push|login)|${NODE} (?:login|adduser|dist-tag|unpublish|deprecate)`,
  raw`mvnw?${WORDS} (?:\S*[:-])?(?:deploy|release:\w+|jib:build|sonar:sonar|scm-publish\S*)`,
  raw`gradlew?${WORDS} (?:\S*:)?(?:publish(?!\w*ToMavenLocal)\w*|release|deploy\w*|upload\w*|jib|sonar\w*)`,
  raw`(?:semantic-release|goreleaser|release-it|np|gh-pages|ghp-import|chromatic|surge|mike|scp|sftp|ssh)(?:@\S+)?|mkdocs gh-deploy`,
  raw`aws|gcloud|gsutil|az|kubectl|helm|terraform|pulumi|vercel|netlify|flyctl|heroku|ansible-playbook|rsync${WORDS} \S+:\S*`,
  raw`curl(?!.*(?:localhost|127\.0\.0\.1))${WORDS} (?:-X ?(?:POST|PUT|PATCH|DELETE)|--request|-[TdF]|--(?:data\S*|form|json|upload-file))`,
);

/** Commands that are left out, why, and whether that matters. */
const LEFT_OUT: readonly (readonly [RegExp, string, boolean?])[] = [
  [PUBLISHES, WHY.publishes],
  [
    anyOf(
      raw`(?:codecov|coveralls|goveralls|cc-test-reporter|sonar-scanner|nx-cloud)\S*|(?:curl|wget) .*codecov\S*|gh`,
    ),
    WHY.reports,
  ],
  [
    anyOf(
      raw`${NODE} audit|cargo (?:audit|deny|outdated)|go mod tidy|govulncheck|pip-audit|bundler?-audit|pre-commit|prek`,
    ),
    "It checks against data from the network.",
  ],
  [
    anyOf(
      raw`corepack|nvm|pyenv|npm (?:i|install|add)(?= .*(?:-f?g|--global))(?: -\S+| (?:corepack|npm|pnpm|yarn|bun)(?:@\S+)?)+$|yarn set version`,
      raw`(?:pip[\d.x]*|uv tool) install(?: -\S+| (?:uv|poetry|pdm|pipenv|pipx)(?:[=<>~]\S+)?)+$`,
      raw`venv|virtualenv|uv (?:venv|python)|poetry (?:env|config virtualenvs\S*)|(?:source|\.) \S*/activate`,
      raw`rustup (?!component|target)\S+|gem (?:update --system|install bundler)`,
    ),
    "The environment has its own toolchains and package managers.",
  ],
  [anyOf("git (?:submodule|lfs|fetch|checkout|pull|switch)"), "The workspace is checked out already."],
  [
    anyOf(raw`(?:pip[\d.x]*|uv tool|uv pip) install${WORDS} (?:[tn]ox|hatch)(?:[-=<>~[]\S*)?`),
    "The tests run without tox, Nox or Hatch.",
  ],
  [
    anyOf("build|twine|(?:uv|poetry|flit|pdm) build"),
    "It builds a package for release, which needs the network.",
    true,
  ],
  [anyOf("docker|docker-compose|podman|kind|minikube"), "A sandbox has no container engine.", true],
  [
    anyOf(
      raw`brew|choco|snap|yum|dnf|apk|apt|apt-get|apt-key|add-apt-repository|dpkg|systemctl|service|sysctl|playwright install-deps`,
    ),
    "It needs root, or another system.",
    true,
  ],
];

export interface Obstacle {
  readonly why: string;
  /** Whether the tests may suffer for it. */
  readonly matters: boolean;
}

export function leftOut(line: string): Obstacle | undefined {
  const found = LEFT_OUT.find(([pattern]) => pattern.test(line));
  return found && { why: found[1], matters: found[2] ?? false };
}

/** Commands that do nothing but print, or tune the shell that the workflow gave them. */
export const SILENT = anyOf(
  raw`echo|printf|true|:|set|ls|pwd|env|printenv|which|whoami|uname|nproc|df|free|date|cat|tee|head|tail|tree|sleep|exit|shopt|ulimit`,
  raw`\S+ (?:--?version|-[vV]+|version|--info)$|go env|pip[\d.]* (?:list|freeze|show|debug)|uv (?:pip (?:list|freeze)|tree|cache)`,
  raw`${NODE} (?:ls|list|config get|store|cache)|rustup (?:show|toolchain list)|git (?:log|status|show|rev-parse)|poetry show`,
);

/** Programs that no official image has, or that need more than a sandbox gives. An earlier install may bring one. */
const ABSENT = anyOf(
  "deno|just|task|mise|nix|nix-shell|bazel|bazelisk|dotnet|php|composer|mix|sbt|swift|conda|mamba|pixi|tinygo|cross|wasm-pack",
  "golangci-lint|gotestsum|staticcheck|pwsh|powershell|flutter|dart|zig|stack|cabal|ant",
  "cargo(?: [+]\\S+)? (?:nextest|hack|llvm-cov|tarpaulin|miri|fuzz|make|insta|minimal-versions|semver-checks|udeps|msrv|careful|clippy|fmt|[+]\\S+)",
);

/** The name of the program that this line needs and the image lacks. */
export function absentProgram(line: string): string | undefined {
  return (/^cargo \+\S+/.exec(line) ?? ABSENT.exec(line))?.[0].trim().replace(/^cargo (?=\w)/, "cargo-");
}

export const TEST_ENVIRONMENTS = anyOf(raw`(?:tox|nox|hatch)(?:@\S+)?`);

const SKIPS_TESTS = / (?:-D ?(?:skipTests|maven\.test\.skip)(?:=true)?|-x test|--no-run)(?: |$)/;

const ROLES: readonly (readonly [Role, RegExp])[] = [
  [
    "start",
    anyOf(
      raw`psql|createdb|createuser|pg_isready|mysql|mysqladmin|mongosh|redis-cli|redis-server|alembic upgrade|prisma (?:migrate|db)`,
      raw`(?:rails|rake)(?!.* (?:test|spec)(?: |$))${WORDS} db:\S+|python[\d.]* \S*manage\.py migrate|knex migrate\S*`,
      raw`wait-on|wait-for\S*|nc|(?:curl|wget) .*(?:localhost|127\.0\.0\.1)\S*`,
    ),
  ],
  [
    "install",
    anyOf(
      raw`${NODE}${OPTIONS} (?:ci|i|install|add|clean-install|rebuild|link)|yarn(?: -\S+(?: \d+)?)*$|lerna bootstrap|yarn workspaces focus`,
      raw`(?:pip[\d.x]*|poetry|pdm|pipenv|flit|gem|bundle|playwright|cypress|appraisal)${OPTIONS} (?:install|sync|inject|update)|pip-sync|bundle$`,
      raw`uv${OPTIONS} (?:sync|add|lock|export|pip|tool install)|maturin develop|python[\d.]* setup\.py develop`,
      raw`go (?:mod download|get|install)|cargo (?:fetch|install|update|generate-lockfile)|rustup|mvnw?${WORDS} dependency:\S+|curl|wget|git clone`,
    ),
  ],
  [
    "test",
    anyOf(
      raw`(?:go|bun|deno|dotnet|swift|mix|ng|playwright|rails|hatch|tinygo|cross|wasm-pack|bazel|composer)${OPTIONS} test\S*|richgo test|gotestsum|ginkgo|ctest|bats`,
      raw`cargo(?: [-+]\S+)* (?:t|test|nextest|llvm-cov|tarpaulin)|cargo \S+${WORDS} test`,
      raw`py\.?test|unittest|nose2|nosetests|trial|(?:python[\d.]* \S*(?:manage|setup)\.py|manage\.py|django(?:-admin)?) test|(?:python[\d.]* \S*)?run_?tests\.py`,
      raw`(?:vitest|jest|_?mocha|ava|tap|tape|uvu|jasmine|borp|karma|c8|nyc|qunit)(?:@\S+)?|(?:node|tsx)${WORDS} --test|cypress run|rspec|rake$|(?:rails|rake)${WORDS} (?:test|spec)`,
      raw`mvnw?${WORDS} (?:test|verify|package|install|integration-test)|mvnw?(?: (?:-[DPfsT]|--file|--settings|-pl) [^-\s]\S*| -\S+)*$`,
      raw`gradlew?${WORDS} (?:\S*:)?(?:build|check|\w*[tT]ests?)`,
    ),
  ],
  [
    "lint",
    anyOf(
      raw`eslint|prettier|biome|oxlint|standard|xo|tsd|ruff|flake8|black|isort|mypy|pyright|pylint|rubocop|standardrb|gofmt|golangci-lint|staticcheck`,
      raw`go vet|cargo (?:check|clippy|fmt)|tsc${WORDS} --noEmit`,
    ),
  ],
  [
    "build",
    anyOf(
      raw`(?:go|cargo|vite|next) (?:build|generate)|tsc|cmake|configure|prisma generate|mvnw?${WORDS} (?:test-)?compile|gradlew?${WORDS} (?:assemble|\w*[cC]lasses)`,
    ),
  ],
  ["prepare", anyOf(raw`mkdir|cp|mv|ln|rm|touch|chmod|tar|unzip|(?:git|${NODE}|poetry|bundle|pip) config`)],
];

export function roleOf(line: string): Role | undefined {
  const role = ROLES.find(([, pattern]) => pattern.test(line))?.[0];
  return role === "test" && SKIPS_TESTS.test(line) ? "build" : role;
}

const NAMES: readonly (readonly [Role, RegExp])[] = [
  ["other", /\b(?:perf|bench\w*)\b/],
  ["start", /^(?:db|migrate|migrations?|seed)\b/],
  ["install", /\b(?:install|setup|bootstrap|deps|dependencies|requirements)\b/],
  ["lint", /lint|\b(?:format|fmt|prettier|typecheck|types?|tsc|vet|style)\b/],
  ["build", /^(?:build|compile|generate|codegen|bundle)\b/],
  ["test", /\b(?:\w*tests?|t|specs?|unit|ci|cover|coverage|cov)\b/],
  ["lint", /\b(?:check|verify|validate)\b/],
];

/** What the name of a script or of a make target says it is for. */
export function roleOfName(name: string): Role | undefined {
  const words = name.toLowerCase().replaceAll("_", "-");
  return NAMES.find(([, pattern]) => pattern.test(words))?.[0];
}

/** Debian's packages for programs that GitHub's runners have, and the official images lack. */
export const RUNNER_PROGRAMS: ReadonlyMap<string, readonly string[]> = new Map([
  ...["psql", "createdb", "createuser", "pg_isready"].map((name): [string, string[]] => [name, ["postgresql-client"]]),
  ...["mysql", "mysqladmin"].map((name): [string, string[]] => [name, ["default-mysql-client"]]),
  ...["jq", "cmake", "sqlite3", "zip", "rsync", "shellcheck"].map((name): [string, string[]] => [name, [name]]),
  ["redis-cli", ["redis-tools"]],
  ["xvfb-run", ["xvfb", "xauth"]],
]);
