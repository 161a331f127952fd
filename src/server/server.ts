import { join } from "node:path";
import type { Probot } from "probot";
import { asUsageError } from "../cli/exit.ts";
import { engineChoice, readOperator } from "../cli/operator.ts";
import type { Layer } from "../config/layer.ts";
import { operatorDefaults } from "../config/load.ts";
import { checkGit } from "../git/check.ts";
import { openMirror } from "../git/mirror.ts";
import { rateLimitIn } from "../github/api/rate-limit.ts";
import { openApp } from "../github/app.ts";
import { parseEvent } from "../github/events/parse.ts";
import type { Meters, RepositoryRef } from "../github/types.ts";
import { modelSecrets, openModel } from "../model/providers.ts";
import { noModelAdvice } from "../model/suggestions.ts";
import { admit } from "../run/admit.ts";
import { attend } from "../run/attend.ts";
import type { Log } from "../run/ports.ts";
import { defaultsRefusal, ownerRefusal } from "../run/settings/limits.ts";
import { markedEngine, probeEngine, selectEngine } from "../sandbox/engines.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import type { Database } from "../store/database.ts";
import { Postponed } from "../store/deliveries.ts";
import { sqlMeters } from "../store/meters.ts";
import { spentToday } from "../store/runs.ts";
import { createRedactor } from "../transcript/redact.ts";
import { prepareDataFolder } from "./data-folder.ts";
import { type Handlers, type Service, startService } from "./service.ts";
import { readSettings, type ServerRole, type Settings, SettingsError, serverSecrets } from "./settings.ts";

interface WorkerParts {
  readonly operator: Layer;
  readonly engine: Engine;
}

/** The App: reads the environment, builds the parts, and connects the queues to `src/run`. */
export async function startServer(env: NodeJS.ProcessEnv, role: ServerRole = "all"): Promise<Service> {
  const settings = readSettings(env, role);
  const worker = settings.app && role !== "web" ? await checkWorker(env, settings.data) : undefined;
  return startService(
    settings,
    (probot, database) => handlers(probot, database, settings, worker, env),
    secretsOf(env, worker),
  );
}

function secretsOf(env: NodeJS.ProcessEnv, worker: WorkerParts | undefined): string[] {
  return [...modelSecrets(env), ...serverSecrets(env), ...(worker?.operator.secrets ?? [])];
}

/** Whatever would fail every run stops the start instead. */
async function checkWorker(env: NodeJS.ProcessEnv, data: string): Promise<WorkerParts> {
  await prepareDataFolder(data);
  const operator = await readOperator(env);
  const { model, image } = operatorDefaults(operator);
  if (!model) throw new SettingsError(`Set COUNTERSIGN_MODEL to a model, as provider/model. ${noModelAdvice(env)}`);
  const refusal = await defaultsRefusal(operator, (id, settings) => openModel(id, { env, settings }));
  if (refusal) throw new SettingsError(refusal);
  await checkGit().catch(asUsageError);

  const choice = engineChoice(undefined, env);
  const engine = await selectEngine(choice, { image, env }).catch(asUsageError);
  if (choice !== "auto") await probeEngine(engine, image, env.COUNTERSIGN_DATA).catch(asUsageError);
  return { operator, engine };
}

async function handlers(
  probot: Probot,
  database: () => Database,
  { githubApiUrl, data }: Settings,
  worker: WorkerParts | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Handlers> {
  const meters = (): Meters => sqlMeters(database());
  const app = await openApp(probot, githubApiUrl, meters);
  const redactor = createRedactor(secretsOf(env, worker));
  const mirrorOf = ({ id }: RepositoryRef): string => join(data, "mirrors", `${id}.git`);

  return {
    surroundings: { hooks: app.hooks, reaches: app.reaches, containers: worker?.engine.containers, env },
    parse: (name, payload) => parseEvent(name, payload, { slug: app.slug }),
    async admit(trigger, sessions, confirm) {
      if (!worker) throw new Error("The web role admits no requests.");
      const reason = ownerRefusal(worker.operator, trigger.repository);
      // A reply would cost a token and a request, which anyone who installs the App could then make us spend.
      if (reason) return probot.log.info({ reason }, "Ignored a request");
      const github = app.connect(trigger.repository, confirm);
      const reception = { ...worker, github, readOwnerFile: app.readOwnerFile, redactor, meters: meters() };
      await admit(reception, sessions, trigger).catch((error) => postpone(error, probot.log));
    },
    attend(lease) {
      if (!worker) throw new Error("The web role attends no sessions.");
      const github = app.connect(lease.repository, lease.confirm);
      const token = (): Promise<string> => github.gitToken();
      const { installation } = lease.repository;
      return attend(
        {
          ...worker,
          engine: markedEngine(worker.engine, lease.mark),
          github,
          readOwnerFile: app.readOwnerFile,
          readToken: async (name) => (installation === undefined ? undefined : app.readToken(installation, name)),
          data,
          setupCache: join(data, "setup-cache", `${lease.repository.id}`),
          redactor,
          log: probot.log.child({ session: lease.session }),
          spentToday: () => spentToday(database().db, lease.repository),
          openMirror: ({ cloneUrl }) => openMirror({ folder: mirrorOf(lease.repository), url: cloneUrl, token, env }),
          openModel: (id, settings) => openModel(id, { env, settings }),
        },
        lease,
      );
    },
  };
}

/** A reply that only waits for its turn to be written must not hold up its thread, where a `stop` may follow. */
function postpone(error: Error, log: Log): never {
  const limit = rateLimitIn(error);
  if (!limit || limit.contentOnly) throw error;
  log.info({ until: limit.until }, "A request waits for GitHub's rate limit");
  throw new Postponed(limit.until, error);
}
