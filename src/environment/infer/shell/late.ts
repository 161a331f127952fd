// A check has no network, so `setup` fetches whatever the check would fetch as it runs.
import { posix } from "node:path";
import { dependenciesOf } from "../languages/node.ts";
import { quote, type Variables } from "../plan.ts";
import type { Repository } from "../repository.ts";
import { type Call, optionValue } from "./calls.ts";
import { roleOf } from "./roles.ts";

export interface Fetch {
  readonly command: string;
  /** Whether it installs the project's dependencies, and not only a tool. */
  readonly whole?: boolean;
  /** What keeps the check from asking the network again. */
  readonly offline?: Variables;
}

const UV_OFFLINE = { UV_OFFLINE: "1" };
const GO_OFFLINE = { GOPROXY: "file://$HOME/go/pkg/mod/cache/download" };

export async function lateFetch(repository: Repository, call: Call): Promise<Fetch | undefined> {
  const { wrappers, words, path, line, statement, depth, folder } = call;
  const [program = ""] = words;
  const written = (all: readonly string[]): string => all.map(quote).join(" ");
  const isLiteral = (all: readonly string[]): boolean => !/[$`]/.test(all.join());

  // What a wrapper runs may be another wrapper, as in `uvx coverage run`.
  const runBy = (wrapper: readonly string[]): string => wrappers[wrappers.indexOf(wrapper) + 1]?.[0] ?? path;

  const uv = wrappers.find(([name]) => name === "uv" || name === "uvx");
  if (uv && isLiteral(uv) && !uv.includes("--no-sync")) {
    if (uv[1] === "run") return { command: `${written(uv)} true`, whole: true, offline: UV_OFFLINE };
    return { command: `${written([...uv, runBy(uv)])} --help > /dev/null`, offline: UV_OFFLINE };
  }

  if (depth > 0 && statement.simple && roleOf(line) === "install" && isLiteral([statement.text])) {
    if (/^pip[\d.]*$/.test(program)) return { command: statement.text, whole: true, offline: { PIP_NO_INDEX: "1" } };
    if (program === "uv") return { command: statement.text, whole: true, offline: UV_OFFLINE };
    if (program === "go") return { command: statement.text, offline: GO_OFFLINE };
    if (/^(?:npm|pnpm)$/.test(program)) return { command: statement.text, offline: { npm_config_offline: "true" } };
  }

  const tool = /^go run (?:-\S+ )*([\w./-]+@[\w.-]+)(?: |$)/.exec(line)?.[1];
  if (tool) return { command: `go install ${tool}`, offline: GO_OFFLINE };

  const manifest = program === "cargo" && optionValue(words, /^--manifest-path$/);
  if (manifest && isLiteral([manifest])) return { command: `cargo fetch --manifest-path ${quote(manifest)}` };

  const npx = wrappers.find(([name]) => name === "npx");
  if (npx && isLiteral([...npx, runBy(npx)])) {
    const name = optionValue(npx, /^(?:-p|--package)$/) ?? runBy(npx);
    const declared = dependenciesOf(await repository.json(repository.first(folder, "package.json")));
    if (declared.some((dependency) => dependency === name || posix.basename(dependency) === name)) return undefined;
    if (name === "tsc" && declared.includes("typescript")) return undefined;
    // Where a dependency brings the program, npx fetches nothing.
    const command = `npx --yes --package ${quote(name)} -- true`;
    const local = `test -e ${quote(`node_modules/.bin/${name}`)} || `;
    return {
      command: /^[\w-]+$/.test(name) ? local + command : command,
      offline: { npm_config_prefer_offline: "true" },
    };
  }
  return undefined;
}
