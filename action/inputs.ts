import { UsageError } from "../src/cli/exit.ts";
import { KEY_NAMES, setting } from "../src/model/settings.ts";
import { ENGINE_NAMES, type EngineName } from "../src/sandbox/sandbox.ts";
import type { WorkflowStep } from "../src/session/request.ts";
import { explicit, isSchema } from "./schema.ts";

/** An input that is blank is absent. */
export interface Inputs {
  readonly token?: string;
  readonly model?: string;
  readonly prompt?: string;
  readonly agent?: string;
  readonly sandbox: EngineName | "auto";
  readonly config?: string;
  readonly stateKey?: string;
  readonly schema?: string;
  readonly warmCache: boolean;
}

/** Adding another provider's key beside one of these must not make the stored state unreadable. */
const FIRST_KEYS = ["OPENAI_API_KEY", "ANTHROPIC_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"];

/** Anyone who can read the repository can fetch the state and try keys on it. */
const MIN_KEY_LENGTH = 16;

export function readInputs(env: NodeJS.ProcessEnv): Inputs {
  const input = (name: string): string | undefined =>
    setting(env, `INPUT_${name.replaceAll("-", "_")}`) ?? setting(env, `INPUT_${name}`);
  const choices = ["auto", ...ENGINE_NAMES] as const;
  const wanted = (input("SANDBOX") ?? setting(env, "COUNTERSIGN_SANDBOX") ?? "auto").toLowerCase();
  const sandbox = choices.find((name) => name === wanted);
  if (!sandbox) throw new UsageError(`Set the input \`sandbox\` to one of ${choices.join(", ")}.`);
  const warm = input("WARM-CACHE")?.toLowerCase() ?? "false";
  if (warm !== "true" && warm !== "false") throw new UsageError("Set the input `warm-cache` to true or false.");
  if (warm === "true" && input("PROMPT"))
    throw new UsageError("A step with `warm-cache` runs no agent. Remove its `prompt`.");
  return {
    token: input("GITHUB-TOKEN"),
    model: input("MODEL"),
    prompt: input("PROMPT"),
    agent: input("AGENT"),
    sandbox,
    // Trimming would move the first line of indented YAML out of step with the rest.
    config: input("CONFIG") && env.INPUT_CONFIG,
    stateKey: input("STATE-KEY"),
    schema: input("SCHEMA"),
    warmCache: warm === "true",
  };
}

/**
 * What the stored state is encrypted under. A real key is preferred to a local server's placeholder, such as `none`.
 * Credentials that an OIDC step leaves differ in every job, so they are never used.
 */
export function stateSecret({ stateKey }: Inputs, env: NodeJS.ProcessEnv): string | undefined {
  const keysIn = (names: readonly string[]): string[] => names.flatMap((name) => setting(env, name) ?? []);
  const keys = keysIn(keysIn(FIRST_KEYS).length > 0 ? FIRST_KEYS : KEY_NAMES);
  return stateKey ?? keys.find((key) => !isGuessable(key)) ?? keys[0];
}

export function isGuessable(secret: string): boolean {
  return secret.length < MIN_KEY_LENGTH;
}

export const GUESSABLE_KEY = `The key that encrypts this thread's state has fewer than ${MIN_KEY_LENGTH} characters, so anyone who can read the repository could guess it. Set the input \`state-key\` to a random secret.`;

export function missingStateSecret(): never {
  throw new UsageError(
    [
      "There is no key to encrypt this thread's state with, so nothing was started.",
      `If the model has an API key, pass it in the step's \`env\` (such as ${FIRST_KEYS.join(", ")}) and check that the secret exists.`,
      "Otherwise make a key with `openssl rand -base64 32 | gh secret set COUNTERSIGN_STATE_KEY`,",
      `and give the step the input \`state-key: \${{ secrets.COUNTERSIGN_STATE_KEY }}\`.`,
    ].join(" "),
  );
}

export async function parseSchema(text: string): Promise<WorkflowStep["schema"]> {
  const { structuredOutput } = await import("../src/tools/structured-output.ts");
  try {
    const written: unknown = JSON.parse(text);
    if (!isSchema(written)) throw new Error("It is not an object");
    const schema = explicit(written) as NonNullable<WorkflowStep["schema"]>;
    structuredOutput(schema);
    return schema;
  } catch (cause) {
    const example = '{"type": "object", "properties": {"ok": {"type": "boolean"}}}';
    const advice = `Write a JSON Schema in JSON, such as ${example}.`;
    throw new UsageError(`The input \`schema\` cannot be used: ${(cause as Error).message}. ${advice}`, { cause });
  }
}
