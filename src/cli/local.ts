import type { Config } from "../config/config.ts";
import { operatorDefaults } from "../config/load.ts";
import { imageRefusal } from "../environment/image-names.ts";
import type { Model } from "../model/model.ts";
import { openModel } from "../model/providers.ts";
import { modelOpener } from "../run/settings/models.ts";
import { selectEngine } from "../sandbox/engines.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import { openCheckout, requireAgent } from "./checkout.ts";
import { asUsageError } from "./exit.ts";
import { engineChoice } from "./operator.ts";

export interface LocalOptions {
  readonly dir: string;
  readonly agent?: string;
  readonly model?: string;
  readonly sandbox?: string;
}

/** What runs on a person's own checkout need, whether a terminal or an editor starts them. */
export interface Local {
  readonly folder: string;
  readonly config: Config;
  readonly engine: Engine;
  /** The operator's model. */
  readonly fallback: string | undefined;
  models(config: Config, notice: (text: string) => void): (id?: string) => Promise<Model>;
}

export async function openLocal(options: LocalOptions, env: NodeJS.ProcessEnv): Promise<Local> {
  const { folder, operator, config } = await openCheckout(options, env);
  requireAgent(config, options.agent, "primary");
  const image = config.fallbackImage;
  const refusal = await imageRefusal(config.limits.images, image);
  if (refusal) asUsageError(new Error(refusal));
  const engine = await selectEngine(engineChoice(options.sandbox, env), { image, env }).catch(asUsageError);
  // A model that was named on the command line is the operator's own choice.
  const fallback = options.model ?? operatorDefaults(operator).model;
  return {
    folder,
    config,
    engine,
    fallback,
    models: (config, notice) =>
      modelOpener({
        config,
        operator,
        fallback,
        open: (id, settings) => openModel(id, { env, settings }),
        notice: async (text) => notice(text),
      }),
  };
}
