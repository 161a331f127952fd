// What every job builds before it does its work.

import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../src/cli/exit.ts";
import type { Layer } from "../src/config/layer.ts";
import { operatorDefaults } from "../src/config/load.ts";
import { checkGit } from "../src/git/check.ts";
import { openMirror } from "../src/git/mirror.ts";
import type { Mirror } from "../src/git/types.ts";
import { openHttp } from "../src/github/api/http.ts";
import { connectGitHub } from "../src/github/client.ts";
import type { GitHub, Repository, RepositoryRef } from "../src/github/types.ts";
import { addressSetting, setting } from "../src/model/settings.ts";
import { selectEngine } from "../src/sandbox/engines.ts";
import type { Engine } from "../src/sandbox/sandbox.ts";
import { outlast } from "../src/session/outage.ts";
import type { WorkflowEvent } from "./event.ts";
import type { Inputs } from "./inputs.ts";
import type { JobLog } from "./log.ts";
import { readWorkflowOperator } from "./operator.ts";
import type { Pace } from "./session/pace.ts";
import { identify, mayPushWorkflows } from "./token.ts";

/** What the runner gives a step. */
export interface Step {
  readonly env: NodeJS.ProcessEnv;
  readonly inputs: Inputs;
  readonly event: WorkflowEvent;
  readonly log: JobLog;
  readonly signal: AbortSignal;
  readonly pace?: Partial<Pace>;
}

/** Does a part of the job's own work that is safe to repeat, through an outage if need be. */
export function patiently<T>({ signal, log, pace }: Step, work: () => Promise<T>): Promise<T> {
  return outlast({ signal, log, retryMs: pace?.retryMs }, work);
}

export interface Connection {
  readonly token: string;
  readonly http: ReturnType<typeof openHttp>;
  readonly github: GitHub;
  /** Whom the token writes as. */
  readonly login: string;
  readonly details: Repository;
}

export async function connect({ env, inputs }: Step, repository: RepositoryRef): Promise<Connection> {
  const { token } = inputs;
  if (!token) throw new UsageError("The input `github-token` is empty. Leave it out to use the workflow's own token.");
  const apiUrl = addressSetting(env, "GITHUB_API_URL") ?? "https://api.github.com";
  const http = openHttp(apiUrl, async () => token);
  const login = await identify(http);
  const github = connectGitHub({
    repository,
    apiUrl,
    token: async () => token,
    self: async () => ({ login }),
    mayPushWorkflows: () => mayPushWorkflows(http, login),
  });
  return { token, http, github, login, details: await github.repository() };
}

/** The checkout holds a token and may be anyone's code, so nothing of the work happens there. */
export function jobFolder(env: NodeJS.ProcessEnv): Promise<string> {
  return mkdtemp(join(setting(env, "RUNNER_TEMP") ?? tmpdir(), "countersign-"));
}

export async function openRepository(
  { env, inputs, event, log }: Step,
  { token, details }: Connection,
  folder: string,
): Promise<{ mirror: Mirror; operator: Layer }> {
  await checkGit();
  const mirror = await openMirror({
    folder: join(folder, "mirror.git"),
    url: details.cloneUrl,
    token: async () => token,
    env,
  });
  const operator = await readWorkflowOperator({ ...details, ...event, config: inputs.config, env, mirror });
  log.mask(operator.secrets);
  return { mirror, operator };
}

/** Docker is known to work on a hosted runner, where trying it would pull an image that the repository may not use. */
export function chooseEngine({ env, inputs: { sandbox } }: Step, operator: Layer, folder: string): Promise<Engine> {
  const hosted = env.RUNNER_ENVIRONMENT === "github-hosted" && env.RUNNER_OS === "Linux";
  return selectEngine(sandbox === "auto" && hosted ? "docker" : sandbox, {
    image: operatorDefaults(operator).image,
    env: { ...env, COUNTERSIGN_DATA: folder },
  });
}
