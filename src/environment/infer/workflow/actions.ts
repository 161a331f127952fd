// A sandbox cannot run an action. For the common ones, this says what they would have done.
import type { Toolchain } from "../../../config/schema/environment.ts";
import { OWN_RUSTUP } from "../languages/rust.ts";
import { missingValue, type Plan, skip, WHY } from "../plan.ts";
import { versionInFile } from "../projects.ts";
import { type Data, inside, type Repository, text } from "../repository.ts";
import { DEFAULT_VERSIONS, versionOf } from "../versions.ts";

const TOOLCHAINS: readonly (readonly [RegExp, Toolchain, string])[] = [
  [/\/setup-node$/, "node", "node-version"],
  [/\/setup-(?:python|uv|pdm)$/, "python", "python-version"],
  [/\/setup-go$/, "go", "go-version"],
  [/\/setup-(?:java|graalvm)$/, "java", "java-version"],
  [/\/setup-ruby$/, "ruby", "ruby-version"],
  [/\/(?:(?:setup-)?rust-toolchain|setup-rust(?:-action)?)$|^actions-rs\/toolchain$/, "rust", "toolchain"],
];

const MANAGERS: readonly (readonly [RegExp, string])[] = [
  [/^pnpm\/action-setup$/, "pnpm"],
  [/\/setup-bun$/, "bun"],
  [/\/setup-(?:cached-)?uv$/, "uv"],
  [/\/(?:install|actions|setup)-poetry$/, "poetry"],
];

/** Actions that come down to a command. */
const SCRIPTS: readonly (readonly [RegExp, (input: (name: string) => string) => string | false])[] = [
  [/^pnpm\/action-setup$/, (input) => !/^(?:false|null|)$/.test(input("run_install")) && "pnpm install"],
  [/\/setup-ruby$/, (input) => input("bundler-cache") === "true" && "bundle install"],
  [/^actions-rs\/cargo$/, (input) => `cargo ${input("command")} ${input("args")}`],
  [/^gradle\//, (input) => input("arguments") !== "" && `./gradlew ${input("arguments").replaceAll("\n", " ")}`],
  [/\/retry(?:-action)?$/, (input) => input("command")],
  [/\/(?:setup-xvfb|xvfb-action)$/, (input) => input("run").replace(/^(?=\S)/gm, "xvfb-run ")],
  [
    /\/(?:redis-github-action|(?:actions-)?setup-redis)$/,
    (input) => `docker run -d redis:${tag(input("redis-version"))}`,
  ],
  [/\/(?:mongodb-github-action|setup-mongodb)$/, (input) => `docker run -d mongo:${tag(input("mongodb-version"))}`],
  [/\bapt\b/, (input) => input("packages") !== "" && `apt-get install ${input("packages").replaceAll("\n", " ")}`],
  [
    /\/(?:compose-action|docker-compose-action)$/,
    (input) => `docker compose ${input("compose-file").replace(/^(?=\S)/, "-f ")} up`,
  ],
];

const tag = (version: string): string => /^\d+(?:\.\d+)?/.exec(version)?.[0] ?? "latest";

const SERVES_CI =
  /cache|upload|codecov|coverall|coverage|report|summary|comment|annotat|harden-runner|problem-matcher|paths-filter|changed-files|free-disk|^gradle\/|wrapper-validation|sonar|github-script/;

/** Resolves to a script that stands for the action, if there is one. */
export async function readAction(
  repository: Repository,
  plan: Plan,
  uses: string,
  inputs: Data,
  source: string,
): Promise<string | undefined> {
  const [name = "", ref = ""] = uses.toLowerCase().split("@");
  const input = (key: string): string => text(inputs[key]).trim();
  const [, language, key] = TOOLCHAINS.find(([pattern]) => pattern.test(name)) ?? [];
  const manager = MANAGERS.find(([pattern]) => pattern.test(name))?.[1];
  const script = SCRIPTS.find(([pattern]) => pattern.test(name))?.[1](input) || undefined;

  if (language && key) {
    // Of several versions, the last is the one on PATH. This action's own ref can name Rust's.
    const written =
      input(key).split("\n").at(-1) ||
      input("rust-version") ||
      (name.startsWith("dtolnay/") ? ref.replace(/^\w{40}$|^v1$/, "") : "");
    const file = inside("", input(`${key}-file`) || (written.startsWith(".") ? written : "."));
    const value = await versionOf(language, written);
    const found = value ? { value, source } : file ? await versionInFile(repository, language, file) : undefined;
    plan.languages.add(language);
    if (found) plan.versions[language] = found;
    if (language === "rust" && /^(?:nightly|beta)[\d-]*$/.test(written)) {
      plan.versions.rust = { value: DEFAULT_VERSIONS.rust, source };
      plan.variables = { ...plan.variables, ...OWN_RUSTUP, RUSTUP_TOOLCHAIN: written };
      plan.doubts++;
    }
  }
  if (manager) {
    const version = input("version") || input(`${manager}-version`);
    if (!missingValue(version)) plan.managers[manager] = version;
  }
  if (!language && !manager && !script) {
    const isHarmless = SERVES_CI.test(name);
    const why =
      missingValue(JSON.stringify(inputs)) === WHY.secret
        ? WHY.secret
        : isHarmless
          ? WHY.reports
          : "A sandbox cannot run an action.";
    skip(plan, `uses: ${uses.replace(/@\w{40}$/, "")}`, source, why);
    if (!isHarmless && !plan.commands.some(({ role }) => role === "test")) plan.doubts++;
  }
  return script;
}
