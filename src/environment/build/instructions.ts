// RUN, COPY and ADD.
import { posix } from "node:path";
import { Copy, type Heredoc, type Instruction, ModifiableInstruction, Run } from "dockerfile-ast";
import type { Params } from "../../sandbox/protocol/methods.ts";
import type { Context } from "./context.ts";
import type { Layer, State, Step } from "./layer.ts";
import { runStep, scriptStep } from "./steps.ts";

/** The arguments are the URL, the target, the file's name if the target is a folder, a checksum, an owner and a mode. */
const DOWNLOAD = `command -v curl >/dev/null || command -v wget >/dev/null || install curl ca-certificates
file=$2
case $file in */) file=$file$3 ;; *) [ ! -d "$file" ] || file=$file/$3 ;; esac
mkdir -p "$(dirname "$file")"
if command -v curl >/dev/null; then curl -fsSL -o "$file" "$1"; else wget -q -O "$file" "$1"; fi
[ -z "$4" ] || echo "$4  $file" | sha256sum -c -
[ -z "$5" ] || chown -- "$5" "$file"
chmod -- "$6" "$file"`;

const RUN_SCRIPT = 'file=$(mktemp) && printf %s "$1" >"$file" && chmod +x "$file" && "$file" && rm "$file"';

export interface Origins {
  readonly context: Context;
  /** An earlier stage, or an image. */
  image(name: string): Promise<Layer>;
}

export interface Parsed {
  readonly instruction: Instruction;
  readonly title: string;
  /** What follows the flags, on one line. */
  readonly rest: string;
  /** The whole Dockerfile. */
  readonly lines: readonly string[];
  readonly flags: readonly (readonly [name: string, value: string])[];
  readonly state: State;
  expand(word: string, heredoc?: boolean): string;
}

type CopyOptions = Omit<Params["build.copy"], "root">;

export function flagsOf(instruction: Instruction): Parsed["flags"] {
  const flags = instruction instanceof ModifiableInstruction ? instruction.getFlags() : [];
  return flags.map((flag) => [flag.getName(), flag.getValue() ?? ""]);
}

export function jsonList(text: string): string[] | undefined {
  try {
    const list: unknown = JSON.parse(text);
    return Array.isArray(list) && list.every((item) => typeof item === "string") ? list : undefined;
  } catch {
    return undefined;
  }
}

export async function runSteps(parsed: Parsed, origins: Origins): Promise<Step[]> {
  const { title, flags, state, expand } = parsed;
  const steps: Step[] = [];
  for (const [name, value] of flags) {
    if (name === "mount") steps.push(...(await mountSteps(expand(value), parsed, origins)));
    else if (!/^(?:network=(?:default|none)|security=sandbox)$/.test(`${name}=${value}`)) {
      throw new Error(`--${name}=${value} is not allowed, since a build is confined like a sandbox. Remove it.`);
    }
  }
  return [...steps, runStep(title, commandOf(parsed), state)];
}

function commandOf({ instruction, rest, lines, state: { shell } }: Parsed): string[] {
  const [first] = heredocsOf(instruction);
  const start = instruction.getArguments()[0]?.getRange().start;
  if (!first || !start) return jsonList(rest) ?? [...shell, rest];
  const written = lines
    .slice(start.line, instruction.getRange().end.line + 1)
    .join("\n")
    .slice(start.character);
  if (!/^<<\S+[ \t]*\n/.test(written)) return [...shell, written];
  const script = bodyOf(first, lines).text;
  return script.startsWith("#!") ? ["/bin/sh", "-c", RUN_SCRIPT, "sh", script] : [...shell, script];
}

/** What a bind mount would show is copied, and stays. A cache is only a folder, and no secret is ever there. */
async function mountSteps(value: string, { title, state }: Parsed, origins: Origins): Promise<Step[]> {
  const options = Object.fromEntries(value.split(",").map((option) => option.split(/=(.*)/s, 2)));
  const { type = "bind", from, src = "/", source = src, dst, destination = dst, target = destination } = options;
  if (type === "secret" || type === "ssh") {
    if (!("required" in options) || options.required === "false") return [];
    throw new Error("A build is given no secret. Use the operator's `registries` for private packages.");
  }
  if (!target) throw new Error("The mount has no target.");
  const path = posix.resolve(state.workdir, target);
  if (type === "bind") return [await copyStep(title, from, { sources: [source], target: path }, origins)];
  const script = '[ -d "$1" ] || { mkdir -p "$1" && chown -- "$2" "$1"; }';
  return [scriptStep(title, state, script, path, state.user || "0")];
}

export async function copySteps(parsed: Parsed, origins: Origins): Promise<Step[]> {
  const { instruction, title, rest, lines, state, expand } = parsed;
  const isAdd = instruction.getKeyword() === "ADD";
  const flags = new Map(parsed.flags.map(([name, value]) => [name, expand(value)]));
  const known = ["chown", "chmod", "link", isAdd ? "checksum" : "from"];
  const unknown = [...flags.keys()].find((name) => !known.includes(name));
  if (unknown) throw new Error(`--${unknown} is not supported. Write the step without it.`);

  const heredocs = heredocsOf(instruction);
  const words = jsonList(rest) ?? (rest.split("\n")[0] ?? "").trim().split(/\s+/);
  const sources = words.filter((word) => !word.startsWith("<<")).map((word) => expand(word));
  const last = sources.pop();
  if (!last || sources.length + heredocs.length === 0) throw new Error("Name what to copy, and then where to.");
  const intoFolder = /(?:^|\/)\.?$/.test(last) || sources.length + heredocs.length > 1;
  const target = posix.resolve(state.workdir, last) + (intoFolder ? "/" : "");
  const how = { target, owner: flags.get("chown"), mode: flags.get("chmod") };

  const steps = heredocs.map((heredoc): Step => {
    const { text, isQuoted } = bodyOf(heredoc, lines);
    const content = isQuoted ? text : expand(text, true);
    const file = { path: "file", content: Buffer.from(content), executable: false };
    const options = { ...how, sources: [file.path], target: intoFolder ? target + heredoc.getName() : target };
    return { title, inputs: [options, content], apply: (builder) => builder.copyFiles([file], options) };
  });
  const remote = sources.filter((source) => isAdd && /^(?:[a-z+]+:\/\/|git@)/.test(source));
  for (const url of remote) {
    if (!/^https?:\/\//.test(url) || /\.git(?:#|$)/.test(url))
      throw new Error("ADD takes no repository. Use RUN git clone.");
    const name = posix.basename(new URL(url).pathname) || "download";
    const checksum = flags.get("checksum")?.replace("sha256:", "") ?? "";
    steps.push(scriptStep(title, state, DOWNLOAD, url, target, name, checksum, how.owner ?? "", how.mode ?? "600"));
  }
  const local = sources.filter((source) => !remote.includes(source));
  if (local.length === 0) return steps;
  return [...steps, await copyStep(title, flags.get("from"), { ...how, sources: local, unpack: isAdd }, origins)];
}

async function copyStep(
  title: string,
  from: string | undefined,
  options: CopyOptions,
  origins: Origins,
): Promise<Step> {
  if (from !== undefined) {
    const needs = await origins.image(from);
    return { title, inputs: options, needs, apply: (builder) => builder.copyFromImage(needs.image, options) };
  }
  const { sources, digest, files } = await origins.context(options.sources);
  return { title, inputs: [options, digest], apply: (builder) => builder.copyFiles(files(), { ...options, sources }) };
}

function heredocsOf(instruction: Instruction): Heredoc[] {
  return instruction instanceof Run || instruction instanceof Copy ? instruction.getHeredocs() : [];
}

function bodyOf(heredoc: Heredoc, lines: Parsed["lines"]): { text: string; isQuoted: boolean } {
  const { start, end } = heredoc.getStartRange();
  const opening = lines[start.line]?.slice(start.character, end.character) ?? "";
  const closing = heredoc.getDelimiterRange()?.start.line;
  if (closing === undefined) throw new Error(`The line ${heredoc.getName()} that ends the text is missing.`);
  const body = lines.slice(heredoc.getContentRange()?.start.line ?? closing, closing);
  const text = body.map((line) => `${opening.startsWith("<<-") ? line.replace(/^\t+/, "") : line}\n`).join("");
  return { text, isQuoted: /["']/.test(opening) };
}
