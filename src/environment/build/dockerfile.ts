// Reads a Dockerfile into layers. No engine ever sees its text, so `# syntax=` is only a comment.
import { posix } from "node:path";
import { DockerfileParser, From, type Instruction } from "dockerfile-ast";
import { copySteps, flagsOf, jsonList, type Origins, runSteps } from "./instructions.ts";
import { type Layer, layerOver, type State, type Step } from "./layer.ts";
import { runStep } from "./steps.ts";
import { expandWord } from "./words.ts";

/** It is parsed in the worker, where other runs wait meanwhile. */
const MAX_KIB = 64;

/** These say how the image is run or described, and a sandbox decides that for itself. */
const IGNORED = [
  "CMD",
  "ENTRYPOINT",
  "EXPOSE",
  "HEALTHCHECK",
  "LABEL",
  "MAINTAINER",
  "ONBUILD",
  "STOPSIGNAL",
  "VOLUME",
];

const ARCHITECTURE = process.arch === "x64" ? "amd64" : process.arch;
const PLATFORM_ARGS = Object.fromEntries(
  ["BUILD", "TARGET"].flatMap((side) => [
    [`${side}OS`, "linux"],
    [`${side}ARCH`, ARCHITECTURE],
    [`${side}PLATFORM`, `linux/${ARCHITECTURE}`],
  ]),
);

export interface Inputs extends Pick<Origins, "context"> {
  /** Rejects an image that may not be used. */
  check(image: string): Promise<void>;
  pull(image: string): Promise<Layer>;
}

interface Stage {
  readonly from: From;
  readonly base: string;
  readonly name: string | undefined;
  readonly instructions: Instruction[];
  layer?: Promise<Layer>;
}

class DockerfileError extends Error {}

/** The last stage. Images are pulled only for the stages that it needs. */
export async function dockerfileLayer(path: string, bytes: Uint8Array, inputs: Inputs): Promise<Layer> {
  if (bytes.length > MAX_KIB * 1024) throw new Error(`${path} is larger than ${MAX_KIB} KiB. Make it smaller.`);
  const text = new TextDecoder().decode(bytes).replaceAll("\r\n", "\n");
  const dockerfile = DockerfileParser.parse(text);
  const lines = text.split("\n");
  const expanding = (values: State["env"]) => (word: string, heredoc?: boolean) =>
    expandWord(
      word,
      (name) => (Object.hasOwn(values, name) ? values[name] : undefined),
      dockerfile.getEscapeCharacter(),
      heredoc,
    );
  const placeOf = (instruction: Instruction): string => `${path}:${instruction.getRange().start.line + 1}`;

  async function at<T>(instruction: Instruction, work: () => T | Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (cause) {
      if (cause instanceof DockerfileError) throw cause;
      throw new DockerfileError(`${placeOf(instruction)}: ${(cause as Error).message}`, { cause });
    }
  }

  const stages: Stage[] = [];
  const globals = { ...PLATFORM_ARGS };
  const stageNamed = (name: string, before: number): Stage | undefined =>
    stages.slice(0, before).findLast((stage, index) => stage.name === name.toLowerCase() || `${index}` === name);
  for (const instruction of dockerfile.getInstructions()) {
    await at(instruction, async () => {
      if (instruction instanceof From) {
        const [image = "", , name] = instruction.getArguments().map((word) => word.getValue());
        const base = expanding(globals)(image);
        if (base !== "scratch" && !stageNamed(base, stages.length)) await inputs.check(base);
        stages.push({ from: instruction, base, name: name?.toLowerCase(), instructions: [] });
      } else if (stages.length > 0) stages.at(-1)?.instructions.push(instruction);
      else if (instruction.getKeyword() === "ARG")
        Object.assign(globals, assignments(instruction, expanding(globals), globals));
      else throw new Error("Only ARG may come before the first FROM.");
    });
  }

  async function layerOf(name: string, before: number): Promise<Layer> {
    const stage = stageNamed(name, before);
    if (!stage && name === "scratch") throw new Error("A build needs an image with sh, and scratch has none.");
    if (!stage) return inputs.pull(name);
    stage.layer ??= plan(stage, stages.indexOf(stage));
    return stage.layer;
  }

  async function plan({ from, base: name, instructions }: Stage, index: number): Promise<Layer> {
    const base = await at(from, () => layerOf(name, index));
    const steps: Step[] = [];
    let { state } = base;
    for (const instruction of instructions) {
      const keyword = instruction.getKeyword();
      const expand = expanding({ ...state.args, ...state.env });
      const title = `${placeOf(instruction)} \`${instruction.getTextContent().replace(/\n.*|(?<=.{80}).+/s, "…")}\``;
      const rest = instruction.getArgumentsContent() ?? "";
      const parsed = { instruction, title, rest, lines, state, expand, flags: flagsOf(instruction) };
      const origins = { context: inputs.context, image: (from: string) => layerOf(from, index) };
      await at(instruction, async () => {
        if (keyword === "RUN") steps.push(...(await runSteps(parsed, origins)));
        else if (keyword === "COPY" || keyword === "ADD") steps.push(...(await copySteps(parsed, origins)));
        else if (keyword === "ENV") state = { ...state, env: { ...state.env, ...assignments(instruction, expand) } };
        else if (keyword === "ARG")
          state = { ...state, args: { ...state.args, ...assignments(instruction, expand, globals) } };
        else if (keyword === "USER") state = { ...state, user: expand(rest) };
        else if (keyword === "SHELL") state = { ...state, shell: shellOf(rest) };
        else if (keyword === "WORKDIR") {
          state = { ...state, workdir: posix.resolve(state.workdir, expand(rest)) };
          steps.push(runStep(title, ["/bin/sh", "-c", ":"], state));
        } else if (!IGNORED.includes(keyword)) throw new Error(`${keyword.slice(0, 40)} is not an instruction.`);
      });
    }
    return layerOver(base, steps, state);
  }

  if (stages.length === 0) throw new Error(`${path} has no FROM. Begin it with one, such as FROM node:24-bookworm.`);
  return layerOf(`${stages.length - 1}`, stages.length);
}

/** A name without a value takes the one in `inherited`, as ARG does. */
function assignments(
  instruction: Instruction,
  expand: (word: string) => string,
  inherited?: State["args"],
): State["env"] {
  const text = (instruction.getArgumentsContent() ?? "").trim();
  // The parser's own list of properties ends a value at its first closing quote.
  const words = text.match(/(?:\\.|"(?:\\.|[^"\\])*"|'[^']*'|\S)+/g) ?? [];
  const isOldForm = !inherited && !words[0]?.includes("=");
  const pairs = (isOldForm ? [text.split(/\s+(.*)/s)] : words.map((word) => word.split(/=(.*)/s))).flatMap(
    ([key = "", written]) => {
      const name = expand(key);
      if (!/^[\w.-]+$/.test(name)) throw new Error(`${JSON.stringify(name.slice(0, 40))} is not a variable's name.`);
      if (written !== undefined) return [[name, expand(written)]];
      if (!inherited) throw new Error(`${name} has no value. Write ${name}=value.`);
      return Object.hasOwn(inherited, name) ? [[name, inherited[name]]] : [];
    },
  );
  return Object.fromEntries(pairs);
}

function shellOf(text: string): string[] {
  const shell = jsonList(text);
  if (!shell?.length) throw new Error('Write SHELL as a list, such as ["/bin/bash", "-c"].');
  return shell;
}
