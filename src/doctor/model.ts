import type { Layer } from "../config/layer.ts";
import { operatorDefaults } from "../config/load.ts";
import type { Model, ToolSpec } from "../model/model.ts";
import { openModel } from "../model/providers.ts";
import { noModelAdvice } from "../model/suggestions.ts";
import { modelSettings } from "../run/settings/model-settings.ts";
import type { Message, Reply } from "../session/messages.ts";
import { type Check, type Finding, fail, ok, warn } from "./check.ts";

const TOOL: ToolSpec = {
  name: "echo",
  description: "Gives back the text that it is given.",
  inputSchema: { type: "object", properties: { text: { type: "string" } }, required: ["text"] },
};
const REQUEST: Message = { role: "user", text: "Call echo with the text OK. Then reply with what it gave back." };
const RESULT = { status: "completed", title: "echo", output: "OK" } as const;
const UNMADE_CALL = { type: "call", id: "doctor001", tool: TOOL.name, input: '{"text":"OK"}' } as const;

/** One check for the operator's model, and one for each fallback. */
export function modelChecks(env: NodeJS.ProcessEnv, operator: Layer): Check[] {
  const check = (name: string, id: string | undefined): Check => ({
    name,
    seconds: 120,
    ifSilent: "Check the provider's address, such as OPENAI_BASE_URL, and that this machine can reach it.",
    async run(signal) {
      if (!id) return fail(`Set COUNTERSIGN_MODEL to a model, as provider/model. ${noModelAdvice(env)}`);
      return converse(await openModel(id, { env, settings: modelSettings(operator, id) }), signal);
    },
  });
  const fallbacks = operator.settings.fallback_models ?? [];
  return [check("model", operatorDefaults(operator).model), ...fallbacks.map((id) => check("fallback", id))];
}

/** Makes two steps, since servers differ most in what they take back: a call, its result and the reasoning before it. */
async function converse(model: Model, signal: AbortSignal): Promise<Finding> {
  const { id } = model;
  const ask = (messages: Message[]): Promise<Reply | Error> =>
    model.reply({ system: [], tools: [TOOL], messages }, { signal, onDelta() {} }).catch((error: Error) => error);

  const first = await ask([REQUEST]);
  if (first instanceof Error) {
    const advice = "Check the provider's address, its status and your quota there.";
    return fail(first.message.includes("Check ") ? first.message : `${first.message}\n${advice}`);
  }
  const called = first.parts.some(({ type }) => type === "call");
  const parts = called ? first.parts : [...first.parts, UNMADE_CALL];
  const results = parts.flatMap((call): Message[] =>
    call.type === "call" ? [{ role: "tool", call, result: RESULT }] : [],
  );
  // A call that the model did not make goes as another model's, which needs no signature.
  const second = await ask([REQUEST, { role: "assistant", model: called ? id : "doctor", parts }, ...results]);
  if (second instanceof Error) {
    return fail(
      `${id} answered, but not once it was given a tool's result, so no task can run on it.\n${second.message}`,
    );
  }

  const doubts = [
    !called && "did not call the tool that it was asked to. Check that the model and its server can call tools.",
    first.cost === undefined &&
      "has no known price, so no dollar limit holds. Give one under `models` in the operator's file.",
  ].filter(Boolean);
  if (doubts.length === 0) return ok(`${id} answered, called a tool and took its result.`);
  return warn(doubts.map((doubt) => `${id} answered, but ${doubt}`).join("\n"));
}
