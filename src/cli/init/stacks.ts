// What a repository is built with, judging by the files at its root. Every command must work for an ordinary user.
import { DEFAULTS } from "../../config/schema/settings.ts";
import { UsageError } from "../exit.ts";

export interface Stack {
  /** The file that gave it away. */
  readonly file: string;
  readonly image: string;
  readonly setup: readonly string[];
  readonly verify?: string;
}

/** A file's text, if it exists. */
export type Read = (path: string) => Promise<string | undefined>;

/** Where an ordinary user installs programs. Each command has a shell of its own, so each needs this. */
const OWN_PATH = 'PATH="$HOME/.local/bin:$PATH"';

/** Java reads neither HOME nor the proxy variables. */
const JAVA_OPTIONS = `-Duser.home=$HOME -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=\${HTTPS_PROXY##*:}`;

/** The likeliest main language comes first. Beside another, Node is more often there for the tooling. */
export async function findStacks(read: Read): Promise<Stack[]> {
  const found = await Promise.all([rust, go, java, ruby, python, node].map((detect) => detect(read)));
  return found.filter((stack) => stack !== undefined);
}

async function node(read: Read): Promise<Stack | undefined> {
  const manifest = await readManifest(read);
  const managers = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
  };
  // A lockfile is often left behind by a move to another package manager.
  const declared = Object.entries(managers).filter(([, name]) =>
    String(manifest?.packageManager).startsWith(`${name}@`),
  );
  const lock = await first(read, [...declared.map(([file]) => file), ...Object.keys(managers), "package.json"]);
  if (!lock) return undefined;

  const script = manifest?.scripts?.test;
  const tested =
    typeof script === "string" && !/no test specified|^\s*(?:echo\b[^&|;]*|exit \d+|true|)$/i.test(script.trim());
  const image = (await pinned(read, "node", [".nvmrc", ".node-version"])) ?? DEFAULTS.image;
  const stack = (setup: string[], verify: string): Stack => ({
    file: lock.file,
    image,
    setup,
    ...(tested && { verify }),
  });
  const through = (tool: string, name: string, flag: string): Stack =>
    stack(
      [`npm install --global --prefix "$HOME/.local" ${tool}`, `${OWN_PATH} ${name} install ${flag}`],
      `${OWN_PATH} ${name} run test`,
    );

  switch (lock.file) {
    case "pnpm-lock.yaml":
      return through("pnpm", "pnpm", "--frozen-lockfile");
    case "yarn.lock":
      // The package called yarn is Yarn 1. Later versions come through Corepack.
      if (lock.text.includes("__metadata:")) return through("corepack", "yarn", "--immutable");
      return through("yarn", "yarn", "--frozen-lockfile");
    case "bun.lock":
    case "bun.lockb":
      return through("bun", "bun", "--frozen-lockfile");
    case "package.json":
      return stack(["npm install --no-package-lock"], "npm test");
    default:
      return stack(["npm ci"], "npm test");
  }
}

async function readManifest(read: Read): Promise<{ packageManager?: unknown; scripts?: { test?: unknown } } | null> {
  const text = await read("package.json");
  try {
    return JSON.parse(text ?? "null");
  } catch (cause) {
    throw new UsageError(`package.json is not JSON: ${(cause as Error).message}. Fix it, then run init again.`, {
      cause,
    });
  }
}

async function python(read: Read): Promise<Stack | undefined> {
  const lock = await first(read, ["uv.lock", "poetry.lock", "requirements.txt"]);
  if (!lock) return undefined;
  const image = (await pinned(read, "python", [".python-version"])) ?? "python:3.13-bookworm";
  const stack = (packages: string, setup: string[], verify: string): Stack => ({
    file: lock.file,
    image,
    setup,
    ...(/^(?:name = ")?pytest\b/im.test(packages) && { verify }),
  });

  if (lock.file === "requirements.txt") {
    const more = await first(read, ["requirements-dev.txt", "dev-requirements.txt", "requirements-test.txt"]);
    const install = `pip install --user -r requirements.txt${more ? ` -r ${more.file}` : ""}`;
    return stack(`${lock.text}\n${more?.text ?? ""}`, [install], "python -m pytest");
  }
  const [tool, install] = lock.file === "uv.lock" ? ["uv", "sync --frozen"] : ["poetry", "install --no-interaction"];
  const setup = [`pip install --user ${tool}`, `${OWN_PATH} ${tool} ${install}`];
  return stack(lock.text, setup, `${OWN_PATH} ${tool} run pytest`);
}

async function rust(read: Read): Promise<Stack | undefined> {
  const { file } = (await first(read, ["Cargo.lock", "Cargo.toml"])) ?? {};
  if (!file) return undefined;
  const setup = [file === "Cargo.lock" ? "cargo fetch --locked" : "cargo fetch"];
  return { file, image: "rust:1-bookworm", setup, verify: "cargo test" };
}

async function go(read: Read): Promise<Stack | undefined> {
  const { file } = (await first(read, ["go.sum", "go.mod"])) ?? {};
  return file ? { file, image: "golang:1-bookworm", setup: ["go mod download"], verify: "go test ./..." } : undefined;
}

async function ruby(read: Read): Promise<Stack | undefined> {
  const lock = await first(read, ["Gemfile.lock", "Gemfile"]);
  if (!lock) return undefined;
  const image = (await pinned(read, "ruby", [".ruby-version"])) ?? "ruby:3.4-bookworm";
  const rake = /\b(?:minitest|test-unit)\b/.test(lock.text) && (await read("Rakefile")) !== undefined;
  const runner = /\brspec\b/.test(lock.text) ? "rspec" : rake && "rake test";
  return { file: lock.file, image, setup: ["bundle install"], ...(runner && { verify: `bundle exec ${runner}` }) };
}

async function java(read: Read): Promise<Stack | undefined> {
  const gradleFiles = ["gradle.lockfile", "build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];
  const { file } = (await first(read, ["pom.xml", ...gradleFiles])) ?? {};
  if (!file) return undefined;
  if (file === "pom.xml") {
    const options = `echo 'MAVEN_OPTS="${JAVA_OPTIONS} -Daether.connector.http.useSystemProperties=true"' > ~/.mavenrc`;
    const setup = [options, "mvn --batch-mode dependency:go-offline"];
    return { file, image: "maven:3-eclipse-temurin-21", setup, verify: "mvn --batch-mode test" };
  }
  const program = (await read("gradlew")) === undefined ? "gradle" : "./gradlew";
  const gradle = `GRADLE_OPTS="${JAVA_OPTIONS}" ${program} --no-daemon`;
  return { file, image: "gradle:jdk21", setup: [`${gradle} testClasses`], verify: `${gradle} test` };
}

/** The official image for the version that the repository names. An alias such as `lts/*` names none. */
async function pinned(read: Read, image: string, files: readonly string[]): Promise<string | undefined> {
  const text = (await first(read, files))?.text.replace(/#.*/g, "").trim() ?? "";
  const version = /^(?:v|ruby-)?(\d+(?:\.\d+){0,2})(?:\s|$)/.exec(text)?.[1];
  return version && `${image}:${version}`;
}

async function first(read: Read, files: readonly string[]): Promise<{ file: string; text: string } | undefined> {
  for (const file of files) {
    const text = await read(file);
    if (text !== undefined) return { file, text };
  }
  return undefined;
}
