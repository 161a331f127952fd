import { existsSync, readdirSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, inject, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import type { FakeRepository } from "../../src/demo/github/fake-repository.ts";
import type { FakeThread } from "../../src/demo/github/fake-thread.ts";
import type { RepositoryOptions } from "../../src/demo/github/repositories.ts";
import type { FakeGitHub } from "../../src/demo/github/server.ts";
import { type ScriptedModel, startScriptedModel } from "../../src/demo/model/server.ts";
import { endOfFile } from "./end-of-file.ts";
import { type Entrance, inProcess, workflow } from "./entrances.ts";
import { startCheckedGitHub } from "./fake-github.ts";
import { hasServers, preparedDataFolder, serverBackends } from "./stores.ts";

/** The repository's options (`files`, `roles`, `drafts` and so on), and the product's. */
export interface ScenarioOptions extends RepositoryOptions {
  /** Laid over the usual environment. A function is called for each scenario, as `serverBackends` must be. */
  readonly env?: NodeJS.ProcessEnv | (() => Promise<NodeJS.ProcessEnv>);
  /** The operator's file, as YAML or as an object. It has `triage: false` unless it sets `triage`: `{}` gives the default. */
  readonly config?: string | object;
  /** `inProcess` or `workflow`, as the vitest project says, unless given. */
  readonly entrance?: (env: NodeJS.ProcessEnv, github: FakeGitHub) => Promise<Entrance>;
  /** Uses PGlite even where PostgreSQL and Redis are at hand. */
  readonly embedded?: boolean;
  /** Why this makes no sense for the Action. */
  readonly appOnly?: string;
}

/** Whether this file is being run by the `action` project. */
export const throughAction = inject("entrance") === "action";
const usualEntrance = throughAction ? workflow : inProcess;

export interface Scene {
  readonly github: FakeGitHub;
  readonly model: ScriptedModel;
  readonly entrance: Entrance;
  /** New for this scenario. */
  readonly repo: FakeRepository;
  /** Issue 1, opened by `maintainer`. The product has not heard of it yet. */
  readonly issue: FakeThread;
  /** The product's data folder. */
  readonly data: string;
  /** The folders that runs or jobs have left behind. */
  leftovers(): string[];
  /** Waits until no webhook is in flight and the product is idle. */
  settle(): Promise<void>;
  /** Waits until the condition gives something truthy without throwing, and gives that. */
  until<T>(condition: () => T | Promise<T>): Promise<NonNullable<T>>;
}

type Story = (scene: Scene) => Promise<void>;

/**
 * A test that reads as a conversation between people on a fake GitHub, the real product and a scripted model.
 * It also fails on an unused script step, an unexpected request, a broken schema or a run's folder left behind.
 * Neighbouring scenarios with the same `env`, `config` and `entrance` share one running product.
 */
export function scenario(name: string, ...rest: [Story] | [ScenarioOptions, Story]) {
  const [options, story] = rest.length === 1 ? [{}, rest[0]] : rest;
  if (!(throughAction && options.appOnly)) test(name, () => play(options, story));
}

let shared: Awaited<ReturnType<typeof buildStage>> | undefined;
endOfFile.add(strike);

/** A scenario's body, for use in a test that is declared some other way. */
export async function play(options: ScenarioOptions, story: Story) {
  const { env = {}, config, entrance = usualEntrance, embedded, appOnly: _, ...repository } = options;
  const setup = { env: typeof env === "function" ? await env() : env, config, entrance, embedded };
  // A scenario that failed or timed out may have left work behind, which the next must not inherit.
  if (!shared?.clean || !isDeepStrictEqual(shared.setup, setup)) await strike();
  shared ??= await buildStage(setup);
  const stage = shared;
  stage.clean = false;
  const { github, model, data } = stage;
  const { jobs } = stage.entrance;

  model.reset();
  jobs?.splice(0);
  const repo = github.createRepository(repository);
  github.webhooks.hold();
  const issue = repo.createIssue({ title: "Fix the greeting", body: "The greeting is wrong." });
  github.webhooks.release(() => []);

  const runs = join(data, "runs");
  const leftovers = () => jobs?.flatMap((job) => job.leftovers) ?? (existsSync(runs) ? readdirSync(runs) : []);
  const problems = await failuresOf(async () => {
    const props = { github, model, entrance: stage.entrance, repo, issue, data };
    await story({ ...props, leftovers, settle: () => settle(stage), until });
    github.webhooks.release();
    await (stage.entrance.idle ? settle(stage) : until(() => leftovers().length === 0));
    expect(leftovers(), "folders left behind").toEqual([]);
  });
  // Often these explain why the story failed, so they are reported with it.
  problems.push(...(await failuresOf(model.verify)), ...(await failuresOf(github.verify)));
  if (problems.length > 0) {
    const failedJobs = jobs?.filter(({ exitCode }) => exitCode !== 0).map(({ log }) => `A job failed:\n${log}`) ?? [];
    problems[0].message = [...problems.map(({ message }) => message), ...failedJobs].join("\n\n");
    throw problems[0];
  }
  stage.clean = stage.entrance.idle !== undefined;
}

async function settle({ github: { webhooks }, entrance }) {
  if (!entrance.idle) throw new Error("This entrance cannot tell when it is idle. Wait with until().");
  // The product's own writes cause webhooks, and those may cause more work.
  for (let seen = -1; seen !== webhooks.deliveries.length; ) {
    seen = webhooks.deliveries.length;
    await webhooks.drained();
    await entrance.idle();
  }
}

function until(condition) {
  const check = async () => {
    const value = await condition();
    if (!value) throw new Error(`Gave up waiting until ${condition}`);
    return value;
  };
  return vi.waitFor(check, { timeout: 90_000, interval: 25 });
}

async function failuresOf(action) {
  try {
    await action();
    return [];
  } catch (error) {
    return [error];
  }
}

async function buildStage(setup) {
  // In the test's own process, PGlite doubles the cost of a scenario.
  const onServers = hasServers && setup.entrance === inProcess && !setup.embedded && !setup.env.DATABASE_URL;
  const embedded = !onServers && !setup.env.DATABASE_URL && setup.entrance !== workflow;
  const [github, model, data, servers] = await Promise.all([
    startCheckedGitHub(),
    startScriptedModel(),
    embedded ? preparedDataFolder() : mkdtemp(join(tmpdir(), "countersign-data-")),
    onServers ? serverBackends() : {},
  ]);
  const removeProps = () => Promise.all([github.close(), model.close(), rm(data, { recursive: true, force: true })]);
  const { PATH, HOME, TMPDIR, LOG_LEVEL = "error" } = process.env;
  const env = {
    PATH,
    HOME,
    TMPDIR,
    LOG_LEVEL,
    APP_ID: String(github.app.id),
    PRIVATE_KEY: github.app.privateKey,
    WEBHOOK_SECRET: github.app.webhookSecret,
    HOST: "127.0.0.1",
    PORT: "0",
    GITHUB_API_URL: github.url,
    COUNTERSIGN_DATA: data,
    COUNTERSIGN_CONFIG: join(data, "operator.yml"),
    COUNTERSIGN_MODEL: "openai-compatible/scripted",
    COUNTERSIGN_SANDBOX: "none",
    COUNTERSIGN_METRICS_TOKEN: "dummy-metrics-token",
    COUNTERSIGN_REDELIVER_SECONDS: "0",
    OPENAI_BASE_URL: model.url,
    OPENAI_API_KEY: model.key,
    ...servers,
  };
  const config = typeof setup.config === "string" ? parse(setup.config) : setup.config;
  await writeFile(env.COUNTERSIGN_CONFIG, stringify({ triage: false, ...config }));
  const entrance = await setup.entrance({ ...env, ...setup.env }, github).catch(async (error) => {
    await removeProps();
    throw error;
  });
  github.webhooks.receiver = (delivery) => entrance.deliver(delivery);
  return { setup, github, model, data, entrance, clean: true, close: () => entrance.close().finally(removeProps) };
}

async function strike() {
  const stage = shared;
  shared = undefined;
  await stage?.close();
}
