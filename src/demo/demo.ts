import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createPatch } from "diff";
import { EXIT } from "../cli/exit.ts";
import { engineChoice } from "../cli/operator.ts";
import { printable } from "../cli/terminal.ts";
import { DEFAULT_IMAGE } from "../config/schema/environment.ts";
import { transcriptBranch } from "../run/publish/branches.ts";
import { probeEngine, selectEngine } from "../sandbox/engines.ts";
import type { EngineName } from "../sandbox/sandbox.ts";
import { startServer } from "../server/server.ts";
import type { FakeRepository } from "./github/fake-repository.ts";
import { type FakeGitHub, startFakeGitHub } from "./github/server.ts";
import { postTo } from "./github/webhooks.ts";
import { startScriptedModel } from "./model/server.ts";
import { narrate, narrated, say } from "./narrator.ts";
import { SAMPLE_FILES, SAMPLE_ISSUE, SAMPLE_SCRIPT } from "./sample.ts";

export interface DemoOptions {
  readonly model?: string;
  readonly sandbox?: string;
}

/** `countersign demo`: the real server repairs a sample project, against a local stand-in for GitHub. */
export async function demo(options: DemoOptions, env: NodeJS.ProcessEnv): Promise<number> {
  const engine = await chooseEngine(options, env);
  console.log("GitHub:  a stand-in on this machine, with real git behind it.");
  console.log(`Model:   ${options.model ?? "scripted. Its replies are fixed; pass --model to use a real one."}`);
  console.log(`Sandbox: ${engine === "none" ? "none. The commands run directly on this machine." : engine}`);

  const folder = await mkdtemp(join(tmpdir(), "countersign-demo-"));
  const scratch = join(folder, "scratch");
  const [github, scripted] = await Promise.all([startFakeGitHub({ folder: scratch }), startScriptedModel()]);
  try {
    scripted.script(...SAMPLE_SCRIPT.map(narrated));
    const model = options.model
      ? { COUNTERSIGN_MODEL: options.model }
      : {
          COUNTERSIGN_MODEL: "openai-compatible/scripted",
          OPENAI_BASE_URL: scripted.url,
          OPENAI_API_KEY: scripted.key,
        };
    const settings = { ...env, ...appSettings(github), ...model, COUNTERSIGN_SANDBOX: engine };
    const repository = await converse(github, { ...settings, COUNTERSIGN_DATA: join(scratch, "data") });
    return await showResult(repository, folder);
  } finally {
    await Promise.all([github.close(), scripted.close()]);
    await rm(scratch, { recursive: true, force: true });
  }
}

/** The script is harmless, so it may do without a sandbox. A real model gets none only when that is asked for. */
async function chooseEngine({ model, sandbox }: DemoOptions, env: NodeJS.ProcessEnv): Promise<EngineName> {
  const choice = engineChoice(sandbox, env);
  const image = env.COUNTERSIGN_IMAGE || DEFAULT_IMAGE;
  if (choice !== "auto" || model) return (await selectEngine(choice, { image, env })).name;
  // Docker and Podman would first download an image.
  return probeEngine(await selectEngine("bwrap", { image, env }), image).then(
    () => "bwrap",
    () => "none",
  );
}

/** Also clears whatever would connect the demo to a real installation's servers. */
export function appSettings({ url, app }: FakeGitHub): NodeJS.ProcessEnv {
  return {
    APP_ID: String(app.id),
    PRIVATE_KEY: app.privateKey,
    WEBHOOK_SECRET: app.webhookSecret,
    GITHUB_API_URL: url,
    HOST: "127.0.0.1",
    PORT: "0",
    LOG_LEVEL: "error",
    DATABASE_URL: undefined,
    REDIS_URL: undefined,
    COUNTERSIGN_CONFIG: undefined,
    no_proxy: "127.0.0.1",
  };
}

async function converse(github: FakeGitHub, env: NodeJS.ProcessEnv): Promise<FakeRepository> {
  console.log("\nStarting the server, which first creates its database…");
  const server = await startServer(env);
  try {
    const repository = github.createRepository({ owner: "example", name: "median", files: SAMPLE_FILES });
    github.webhooks.receiver = postTo(`${server.url}/api/github/webhooks`);
    github.onChange(narrate);
    const issue = repository.createIssue({ ...SAMPLE_ISSUE, by: "reader" });
    for (let comment: string | undefined = "/agent fix this"; comment; comment = verdictFor(issue.replies())) {
      issue.comment(comment);
      await github.webhooks.drained();
      await server.idle();
      await github.webhooks.drained();
    }
    return repository;
  } finally {
    await server.close();
  }
}

/** The demo's maintainer approves what the sample's own rule asks about, and denies whatever else a real model wants. */
function verdictFor(comments: readonly string[]): string | undefined {
  for (const comment of comments) {
    const id = comment.match(/\/agent deny ([0-9a-f]{8})/)?.[1];
    if (!id) continue;
    say("The run is parked. It holds no sandbox and no worker, and could wait for days.");
    return `/agent ${comment.includes("\nrm debug.log\n") ? "approve" : "deny"} ${id}`;
  }
  return undefined;
}

async function showResult(repository: FakeRepository, folder: string): Promise<number> {
  const [pull] = repository.pullRequests();
  if (pull) {
    const paths = new Set([...repository.paths(), ...repository.paths(pull.head)]);
    const diff = [...paths]
      .filter((path) => repository.file(path) !== pull.file(path))
      .map((path) => createPatch(path, repository.file(path) ?? "", pull.file(path) ?? ""))
      .join("");
    await writeFile(join(folder, "change.diff"), diff);
    console.log(`\n${printable(diff)}`);
    say(`Diff:       ${join(folder, "change.diff")}`);
  }
  const kept = repository.branches().includes(transcriptBranch({})) ? repository.paths(transcriptBranch({})) : [];
  const transcript = kept.find((path) => path.endsWith(".md"));
  if (transcript) {
    await writeFile(join(folder, "transcript.md"), repository.file(transcript, transcriptBranch({})) ?? "");
    say(`Transcript: ${join(folder, "transcript.md")}`);
  }
  return pull ? EXIT.finished : EXIT.failed;
}
