import { join } from "node:path";
import type { Probot } from "probot";
import { asUsageError } from "../cli/exit.ts";
import { engineChoice, readOperator } from "../cli/operator.ts";
import { type Layer, operatorDefaults } from "../config/load.ts";
import { checkGit } from "../git/check.ts";
import { openMirror } from "../git/mirror.ts";
import { openApp } from "../github/app.ts";
import { parseEvent } from "../github/events.ts";
import type { RepositoryRef } from "../github/types.ts";
import { modelSecrets, openModel } from "../model/providers.ts";
import { admit } from "../run/admit.ts";
import { attend } from "../run/attend.ts";
import { probeEngine, selectEngine } from "../sandbox/engines.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import { createRedactor } from "../transcript/redact.ts";
import { type Handlers, type Service, startService } from "./service.ts";
import { readSettings, type ServerRole, type Settings, SettingsError, serverSecrets } from "./settings.ts";

interface WorkerParts {
  readonly operator: Layer;
  readonly engine: Engine;
}

/** The App: reads the environment, builds the parts, and connects the queues to `src/run`. */
export async function startServer(env: NodeJS.ProcessEnv, role: ServerRole = "all"): Promise<Service> {
  const settings = readSettings(env, role);
  const worker = settings.app && role !== "web" ? await checkWorker(env) : undefined;
  return startService(settings, (probot) => handlers(probot, settings, worker, env), secretsOf(env, worker));
}

function secretsOf(env: NodeJS.ProcessEnv, worker: WorkerParts | undefined): string[] {
  return [...modelSecrets(env), ...serverSecrets(env), ...(worker?.operator.secrets ?? [])];
}

/** Whatever would fail every run stops the start instead. */
async function checkWorker(env: NodeJS.ProcessEnv): Promise<WorkerParts> {
  const operator = await readOperator(env);
  const { model, image } = operatorDefaults(operator);
  if (!model)
    throw new SettingsError("Set COUNTERSIGN_MODEL to a model, as provider/model. docs/models.md lists them.");
  await openModel(model, { env });
  await checkGit().catch(asUsageError);

  const choice = engineChoice(undefined, env);
  const engine = await selectEngine(choice, { image, env }).catch(asUsageError);
  if (choice !== "auto") await probeEngine(engine, image, env.COUNTERSIGN_DATA).catch(asUsageError);
  return { operator, engine };
}

async function handlers(
  probot: Probot,
  { githubApiUrl, data }: Settings,
  worker: WorkerParts | undefined,
  env: NodeJS.ProcessEnv,
): Promise<Handlers> {
  const app = await openApp(probot, githubApiUrl);
  const redactor = createRedactor(secretsOf(env, worker));
  const mirrorOf = ({ id }: RepositoryRef): string => join(data, "mirrors", `${id}.git`);

  return {
    surroundings: { hooks: app.hooks, reaches: app.reaches, containers: worker?.engine.containers, env },
    parse: (name, payload) => parseEvent(name, payload, { slug: app.slug }),
    admit(trigger, sessions) {
      if (!worker) throw new Error("The web role admits no requests.");
      const github = app.connect(trigger.repository);
      return admit({ ...worker, github, readOwnerFile: app.readOwnerFile, redactor }, sessions, trigger);
    },
    attend(lease) {
      if (!worker) throw new Error("The web role attends no sessions.");
      const github = app.connect(lease.repository);
      const token = (): Promise<string> => github.gitToken();
      return attend(
        {
          ...worker,
          engine: { ...worker.engine, start: (spec) => worker.engine.start({ ...spec, mark: lease.mark }) },
          github,
          readOwnerFile: app.readOwnerFile,
          data,
          redactor,
          log: probot.log.child({ session: lease.session }),
          openMirror: ({ cloneUrl }) => openMirror({ folder: mirrorOf(lease.repository), url: cloneUrl, token, env }),
          openModel: (id, settings) => openModel(id, { env, settings }),
        },
        lease,
      );
    },
  };
}
