import { readdirSync, readFileSync } from "node:fs";
import { posix, sep } from "node:path";
import { expect, test } from "vitest";

const ROOT = new URL("../", import.meta.url);
const ENTRANCES = ["src/server", "src/web", "src/cli", "src/doctor", "src/acp", "src/demo", "queue", "action"];
const BELOW_AGENT = ["session", "permission", "config", "model", "sandbox", "tools", "extensions"];

/** The rooms under `src`, and the other rooms that each may import. */
const ROOMS = {
  session: [],
  permission: [],
  config: ["permission"],
  environment: ["config", "permission", "sandbox"],
  model: ["session"],
  sandbox: [],
  host: [],
  tools: ["session", "permission", "sandbox"],
  extensions: ["session", "permission", "config", "model", "sandbox", "tools"],
  agent: BELOW_AGENT,
  transcript: ["session"],
  git: [],
  github: ["session"],
  run: [...BELOW_AGENT, "agent", "environment", "transcript", "git", "github"],
  store: ["session"],
  upkeep: ["session", "sandbox", "git", "github", "run", "store"],
  observe: ["session"],
  client: [],
};

/** Where a room may take types from, and nothing else. */
const TYPES_ONLY = {
  client: ["src/session/"],
  host: ["src/sandbox/protocol/"],
  observe: ["src/run/ports.ts", "src/store/backlog.ts"],
  store: ["src/run/ports.ts", "src/github/types.ts"],
};

const SHARED = {
  git: ["src/session/outage.ts"],
  // These load no library into the tool host.
  host: [
    "src/session/outage.ts",
    ...["wire", "constants"].map((name) => `src/sandbox/protocol/${name}.ts`),
    ...["pointer", "attachments", "filter-command"].map((name) => `src/git/lfs/${name}.ts`),
  ],
};

const RELATIVE_IMPORT =
  /^(?:import|export)\s+(type\s)?[\w\s{},*$]*?["'](\.[^"']*)["']|\b(?:import|require)\(\s*["'](\.[^"']*)["']/gm;

function violations(file, source) {
  if (ENTRANCES.some((folder) => file.startsWith(`${folder}/`))) return [];
  const room = file.split("/")[1];
  if (!Object.hasOwn(ROOMS, room)) return [`${file} is in no known room`];
  const open = ["node_modules/", ...[room, ...ROOMS[room]].map((name) => `src/${name}/`)];
  return [...source.matchAll(RELATIVE_IMPORT)].flatMap(([, typeOnly, fixed, lazy]) => {
    const target = posix.join(posix.dirname(file), fixed ?? lazy);
    const allowed = [...open, ...(SHARED[room] ?? []), ...((typeOnly && TYPES_ONLY[room]) || [])];
    return allowed.some((prefix) => target.startsWith(prefix)) ? [] : `${file} imports ${target}`;
  });
}

test("every room imports only what it may", () => {
  const files = readdirSync(new URL("src", ROOT), { recursive: true })
    .map((path) => `src/${path.replaceAll(sep, "/")}`)
    .filter((path) => path.endsWith(".ts") && !path.endsWith(".d.ts"));
  expect(files).toContain("src/session/events.ts");
  expect(files.flatMap((file) => violations(file, readFileSync(new URL(file, ROOT), "utf8")))).toEqual([]);
});

test.each([
  ["src/config/a.ts", 'import { a } from "../permission/a.ts";', 0],
  ["src/agent/a.ts", 'import type {\n  A,\n} from "../github/a.ts";', 1],
  ["src/git/a.ts", 'export * from "../session/a.ts";', 1],
  ["src/git/a.ts", 'import "../session/a.ts";', 1],
  ["src/run/a.ts", 'const a = await import("../../queue/a.ts");', 1],
  ["src/host/a.ts", 'import type { A } from "../sandbox/protocol/a.ts";', 0],
  ["src/host/a.ts", 'import { type A } from "../sandbox/protocol/a.ts";', 1],
  ["src/store/a.ts", 'import type { A } from "../run/task.ts";', 1],
  ["src/demo/a.ts", 'import { a } from "../store/a.ts";', 0],
  ["src/utils/a.ts", "", 1],
])("%s with %j has %i violations", (file, source, count) => {
  expect(violations(file, source)).toHaveLength(count);
});
