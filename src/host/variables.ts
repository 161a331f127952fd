// The environment of a project's programs. The tool host keeps its own apart, so that no variable can break it.
import { existsSync, readFileSync } from "node:fs";
import { IMAGE_VARIABLES } from "../sandbox/protocol/constants.ts";
import type { Variables } from "../sandbox/protocol/wire.ts";

/** Linux passes on no longer variable. */
const MAX_VALUE_LENGTH = 2 ** 17;

const REFERENCE = /\$(?:\{([A-Za-z_]\w*)\}|([A-Za-z_]\w*))/g;

/** Official images point these at folders outside the home, or at root's. */
const UNSET = ["MAVEN_CONFIG", "BUNDLE_APP_CONFIG", "BUN_INSTALL_BIN", "GOBIN"];

/** Links that the tool host makes, relative to the home. */
export const LINKS_FOLDER = ".countersign/bin";

const PROGRAM_FOLDERS = [".venv/bin", ".local/bin", ".cargo/bin", "go/bin", ".bun/bin", ".gem/bin", LINKS_FOLDER];

const INSTALL_IN_HOME = {
  PATH: [...PROGRAM_FOLDERS.map((folder) => `$HOME/${folder}`), "$PATH"].join(":"),
  NPM_CONFIG_PREFIX: "$HOME/.local",
  PNPM_CONFIG_GLOBAL_BIN_DIR: "$HOME/.local/bin",
  PNPM_CONFIG_STORE_DIR: "$HOME/.local/share/pnpm/store",
  BUN_INSTALL: "$HOME/.bun",
  // Debian's pip refuses even `--user` without this.
  PIP_BREAK_SYSTEM_PACKAGES: "1",
  CARGO_HOME: "$HOME/.cargo",
  GOPATH: "$HOME/go",
  GRADLE_USER_HOME: "$HOME/.gradle",
  GEM_HOME: "$HOME/.gem",
};

/** Each of these would reach for the network in a plain test run, wait for an answer, or leave a process behind. */
const QUIET = {
  DO_NOT_TRACK: "1",
  NO_UPDATE_NOTIFIER: "1",
  NPM_CONFIG_UPDATE_NOTIFIER: "false",
  NPM_CONFIG_AUDIT: "false",
  NPM_CONFIG_FUND: "false",
  PNPM_CONFIG_UPDATE_NOTIFIER: "false",
  YARN_ENABLE_TELEMETRY: "0",
  COREPACK_ENABLE_DOWNLOAD_PROMPT: "0",
  COREPACK_ENABLE_AUTO_PIN: "0",
  DENO_NO_UPDATE_CHECK: "1",
  SCARF_ANALYTICS: "false",
  NEXT_TELEMETRY_DISABLED: "1",
  NUXT_TELEMETRY_DISABLED: "1",
  GATSBY_TELEMETRY_DISABLED: "1",
  ASTRO_TELEMETRY_DISABLED: "1",
  ASTRO_DISABLE_UPDATE_CHECK: "true",
  STORYBOOK_DISABLE_TELEMETRY: "1",
  TURBO_TELEMETRY_DISABLED: "1",
  TURBO_NO_UPDATE_NOTIFIER: "1",
  NX_DAEMON: "false",
  NX_NO_CLOUD: "true",
  NG_CLI_ANALYTICS: "false",
  WRANGLER_SEND_METRICS: "false",
  CYPRESS_CRASH_REPORTS: "0",
  // Prisma and HashiCorp's tools.
  CHECKPOINT_DISABLE: "1",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
  PDM_CHECK_UPDATE: "false",
  PYRIGHT_PYTHON_IGNORE_WARNINGS: "1",
  VIRTUALENV_NO_PERIODIC_UPDATE: "1",
  HF_HUB_DISABLE_TELEMETRY: "1",
  BUNDLE_DISABLE_VERSION_CHECK: "true",
  DOTNET_CLI_TELEMETRY_OPTOUT: "1",
  GRADLE_OPTS: "$GRADLE_OPTS -Dorg.gradle.daemon=false",
};

/** Those that lead programs to the gate, once it is open. */
export const egressVariables: Record<string, string> = {};

let configured: readonly Variables[] = [];

/** The tool host starts without those of the image's variables that could stop it, and takes them on once it runs. */
export function adoptImageVariables(): void {
  const { IMAGE_NODE_OPTIONS: options } = process.env;
  delete process.env.IMAGE_NODE_OPTIONS;
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  if (existsSync(IMAGE_VARIABLES)) Object.assign(process.env, JSON.parse(readFileSync(IMAGE_VARIABLES, "utf8")));
}

/** Each set is laid over the ones before it. */
export function configureVariables(...sets: readonly Variables[]): void {
  configured = sets;
}

/** `own` is for one command. */
export function commandEnvironment(own: Variables = {}): NodeJS.ProcessEnv {
  const env = new Map(Object.entries(process.env).filter(([name]) => !UNSET.includes(name)));
  // The image's gems stay in reach, and the empty last entry stands for Ruby's own folders.
  if (env.has("GEM_HOME")) env.set("GEM_PATH", `${env.get("GEM_HOME")}:${env.get("GEM_PATH") ?? ""}`);
  for (const [name, value] of [INSTALL_IN_HOME, QUIET, ...configured, own].flatMap((set) => Object.entries(set))) {
    env.set(name, expand(name, value, env));
  }
  return Object.fromEntries(env);
}

/** A name that is not set stays as written, as in a password. Only a variable's own name then stands for nothing. */
function expand(name: string, value: string, env: ReadonlyMap<string, string | undefined>): string {
  let length = value.length;
  const expanded = value.replace(REFERENCE, (written, braced?: string, bare?: string) => {
    const other = braced ?? bare ?? "";
    const text = env.get(other) ?? (other === name ? "" : written);
    length += text.length - written.length;
    return length < MAX_VALUE_LENGTH ? text : "";
  });
  if (length >= MAX_VALUE_LENGTH) throw new Error(`The variable ${name} is longer than 128 KiB. Shorten it.`);
  return expanded;
}
