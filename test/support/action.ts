import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { type ActionOptions, runAction } from "../../action/action.ts";
import type { FakeRepository } from "../../src/demo/github/fake-repository.ts";
import type { FakeGitHub } from "../../src/demo/github/server.ts";

const ACTION = fileURLToPath(new URL("../../dist/action.js", import.meta.url));

/** What the workflow that `init` writes grants its token. */
export const WORKFLOW_PERMISSIONS = {
  metadata: "read",
  contents: "write",
  issues: "write",
  pull_requests: "write",
  checks: "write",
};

export interface JobOptions {
  readonly github: FakeGitHub;
  readonly repo: Pick<FakeRepository, "id" | "fullName" | "defaultBranch" | "commits">;
  readonly event: string;
  readonly payload?: object;
  /** By their names in action.yml. `github-token` is a workflow's own token unless given. */
  readonly inputs?: Record<string, string | undefined>;
  /** Laid over the runner's variables. The model's go here. */
  readonly env?: NodeJS.ProcessEnv;
  /** Cancels the job, as SIGTERM does. */
  readonly signal?: AbortSignal;
  /** Shortens the waits of a job in this process. */
  readonly pace?: ActionOptions["pace"];
  /** Runs dist/action.js in a process of its own. */
  readonly built?: boolean;
  /** The steps before ours. */
  before?(folders: { workspace: string; temp: string }): unknown;
  /** The steps after ours. */
  after?(outputs: Record<string, string>): unknown;
}

let lastRun = 1000;

/**
 * One job on a clean runner. `log` is what the step printed, without its `add-mask` lines; `commands` are those that a
 * runner would have obeyed; `leftovers` is what stayed in RUNNER_TEMP.
 */
export async function runJob(options: JobOptions) {
  const { github, repo, event, payload = {}, signal = new AbortController().signal } = options;
  const root = realpathSync(mkdtempSync(join(tmpdir(), "countersign-job-")));
  const [workspace, temp, eventFile, outputFile, summaryFile] = ["work", "temp", "event.json", "output", "summary"].map(
    (name) => join(root, name),
  );
  try {
    for (const folder of [workspace, temp]) mkdirSync(folder);
    for (const file of [outputFile, summaryFile]) writeFileSync(file, "");
    writeFileSync(eventFile, JSON.stringify(payload));
    const token = github.mintToken({ repository: repo, permissions: WORKFLOW_PERMISSIONS, as: "github-actions[bot]" });
    const inputs = Object.entries({ "github-token": token, ...options.inputs });
    const env = {
      PATH: process.env.PATH,
      HOME: process.env.HOME,
      GITHUB_ACTIONS: "true",
      GITHUB_ACTION: "agent",
      GITHUB_ACTOR: payload.sender?.login ?? "maintainer",
      GITHUB_API_URL: github.url,
      GITHUB_SERVER_URL: github.url,
      GITHUB_EVENT_NAME: event,
      GITHUB_EVENT_PATH: eventFile,
      GITHUB_JOB: "agent",
      GITHUB_OUTPUT: outputFile,
      GITHUB_REF: `refs/heads/${repo.defaultBranch}`,
      GITHUB_REPOSITORY: repo.fullName,
      GITHUB_REPOSITORY_ID: String(repo.id),
      GITHUB_RUN_ATTEMPT: "1",
      GITHUB_RUN_ID: String(++lastRun),
      // Looking it up takes a git process, and only a prompt reads it.
      GITHUB_SHA: options.inputs?.prompt ? repo.commits()[0].sha : undefined,
      GITHUB_STEP_SUMMARY: summaryFile,
      GITHUB_WORKSPACE: workspace,
      RUNNER_TEMP: temp,
      ...Object.fromEntries(inputs.map(([name, value]) => [`INPUT_${name.toUpperCase().replaceAll("-", "_")}`, value])),
      ...options.env,
    };
    await options.before?.({ workspace, temp });
    const { exitCode, printed } = await (options.built ? inOwnProcess : inThisProcess)(env, signal, options.pace);
    const outputs = readOutputs(readFileSync(outputFile, "utf8"));
    await options.after?.(outputs);
    return {
      exitCode,
      outputs,
      log: printed.replace(/^::add-mask::.*\n/gm, ""),
      commands: commandsIn(printed),
      summary: readFileSync(summaryFile, "utf8"),
      leftovers: readdirSync(temp),
    };
  } finally {
    rmSync(root, { recursive: true, force: true });
  }
}

async function inThisProcess(env, signal, pace) {
  const pieces = [];
  const exitCode = await runAction(env, { signal, pace, write: (text) => pieces.push(text) });
  return { exitCode, printed: pieces.join("") };
}

async function inOwnProcess(env, cancelSignal) {
  const options = { env, extendEnv: false, cwd: env.GITHUB_WORKSPACE, reject: false, all: true, cancelSignal };
  const { exitCode, all } = await execa(process.execPath, [ACTION], { ...options, forceKillAfterDelay: false });
  return { exitCode, printed: `${all}\n` };
}

function readOutputs(text): Record<string, string> {
  const assignments = text.matchAll(/^([\w-]+)<<(.+)\n([\s\S]*?)\n\2$/gm);
  return Object.fromEntries([...assignments].map(([, name, , value]) => [name, value]));
}

/** Reads a log as the runner does, in both of its syntaxes. */
function commandsIn(printed) {
  const commands = [];
  let resume: string | undefined;
  for (const line of printed.split(/\r\n|\r|\n/)) {
    const [, name, data] = /^\s*::([\w-]+).*?::(.*)/.exec(line) ?? /##\[([\w-]+).*?\](.*)/.exec(line) ?? [];
    if (resume) resume = name === resume ? undefined : resume;
    else if (name === "stop-commands") resume = data;
    else if (name) commands.push({ name, data: data.replace(/%(?:25|0A|0D)/g, decodeURIComponent) });
  }
  return commands;
}
