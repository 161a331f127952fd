import { ABSENT, MAX_FILE_BYTES } from "../../sandbox/protocol/constants.ts";
import { callHost, fileNeeds, judgedFile, targetOf } from "../host.ts";
import { offloadForTool } from "../offload.ts";
import { type Tool, type ToolContext, ToolError } from "../tool.ts";
import { bomOf, overwrite } from "./codec.ts";
import { briefDiffs, wholeDiff } from "./diffs.ts";
import { BYTES, type Encoding, encodingOf, UTF8 } from "./encoding.ts";
import { withLocks } from "./locks.ts";

const MAX_FILE_MIB = MAX_FILE_BYTES / 2 ** 20;
/** No file has this path. A sandbox's calls take turns under it, so that a batch of them needs one thread at most. */
const COMPUTING = [""];

/** A file as a call names it. What the rules judged is remembered by this object's identity. */
export interface Named {
  readonly filePath: string;
}

export interface Content {
  readonly text: string;
  readonly encoding: Encoding;
}

interface Loaded {
  readonly path: string;
  readonly version: string;
  /** Whether the rules let the model see what is in it. */
  readonly readable: boolean;
  /** Whether the call named it through a symbolic link. */
  readonly link?: boolean;
  readonly mode?: number;
  /** In bytes. Absent unless its content could be loaded. */
  readonly size?: number;
}

export type TextFile = Loaded & Content & { readonly kind: "text" };

/** A file as it was before a change. */
export type Original =
  TextFile | (Loaded & { readonly kind: "missing" | "opaque"; readonly problem: string; readonly encoding?: Encoding });

/** What a call makes of a file, and what the model is then told. */
export type Revision = Content & { readonly output: string };

export interface Change {
  readonly original: Original;
  /** Absent for a deletion. */
  readonly after?: Content & { readonly mode?: number };
}

export interface Plan {
  readonly changes: readonly Change[];
  readonly output: string;
}

export type Load = (file: Named) => Promise<Original>;

type Parts<Input> = Omit<Tool<Input>, "name" | "description" | "input">;

/**
 * The working parts of a tool that changes files, all or none. `plan` throws a `ToolError` for a call that cannot be
 * done. A call that was previewed writes what was shown, or fails if a file has changed since.
 */
export function changesFiles<Input extends object>(
  filesOf: (input: Input) => readonly Named[],
  plan: (input: Input, load: Load) => Promise<Plan>,
): Omit<Parts<Input>, "title"> {
  const previewed = new WeakMap<Input, Plan>();

  async function prepare(input: Input, context: ToolContext): Promise<Plan> {
    const load: Load = async (file) => requireCurrent(await loadOriginal(file, context), context);
    const planned = await withLocks(context.sandbox, COMPUTING, () => plan(input, load));
    for (const change of planned.changes) requireWhole(change);
    return planned;
  }

  return {
    permission: "edit",
    writes: true,

    async needs(input, context) {
      const needs = await Promise.all(filesOf(input).map((file) => fileNeeds("edit", file, context)));
      return [...new Map(needs.flat().map((need) => [`${need.permission} ${need.subject}`, need])).values()];
    },

    async preview(input, context) {
      const planned = await prepare(input, context);
      previewed.set(input, planned);
      return withLocks(context.sandbox, COMPUTING, () => wholeDiff(planned.changes));
    },

    run(input, context) {
      const paths = filesOf(input).map((file) => judgedFile(file) ?? file.filePath);
      return withLocks(context.sandbox, paths, async () => {
        const { changes, output } = previewed.get(input) ?? (await prepare(input, context));
        const created = changes.flatMap(({ original }) => (original.kind === "missing" ? original.path : []));
        const edit = { paths: changes.map(({ original }) => original.path), approved: previewed.has(input), created };
        const diff = await withLocks(context.sandbox, COMPUTING, () => briefDiffs(changes));
        const follow = await context.watchEdit?.(edit, context);
        const { versions } = await callHost(context, "file.store", {
          files: changes.map(({ original: { path, version }, after }) => ({
            path,
            judged: path,
            replaces: version,
            base64: after?.encoding.encode(after.text).toString("base64"),
            mode: after?.mode,
          })),
        });
        const seen = Object.fromEntries(changes.map(({ original }, at) => [original.path, versions[at] ?? ABSENT]));
        const aftermath = await follow?.();
        return {
          output: [output, ...(aftermath?.notes ?? [])].join("\n"),
          metadata: { diff, seen: { ...seen, ...aftermath?.seen }, written: Object.keys(seen) },
        };
      });
    },
  };
}

export function changesFile<Input extends Named>(
  revise: (input: Input, original: Original) => Promise<Revision>,
): Parts<Input> {
  async function plan(input: Input, load: Load): Promise<Plan> {
    const original = await load(input);
    const { output, ...after } = await revise(input, original);
    return { changes: [{ original, after }], output };
  }
  return { title: ({ filePath }) => filePath, ...changesFiles((input: Input) => [input], plan) };
}

/** New text for part of a file. In an unknown encoding only ASCII is safe to add or to remove. */
export function reviseText({ path, text: before, encoding }: Content & { path: string }, text: string): Content {
  const beyondAscii = (each: string): string => each.replace(/\p{ASCII}+/gu, "");
  if (encoding === BYTES && beyondAscii(before) !== beyondAscii(text)) {
    throw new ToolError(`${path} is not UTF-8, so only its ASCII text can be changed. Use bash, keeping its encoding.`);
  }
  return { text, encoding };
}

/** New text for all of a file, in the encoding and with the line endings that it has. */
export async function replaceText(original: Original, content: string): Promise<Content> {
  const { kind, path, encoding = UTF8 } = original;
  // `read` shows U+FFFD for bytes that are not UTF-8. Writing that back would lose them.
  if (content.includes("\uFFFD") && (encoding === BYTES || kind === "opaque")) {
    throw new ToolError(`${path} is not UTF-8 text, so this would damage it. Change part of it with edit or bash.`);
  }
  if (kind !== "text" || original.text === "")
    return { text: (bomOf(content) ? "" : (encoding.bom ?? "")) + content, encoding };
  // Only characters that the file already has are known to be Latin-1.
  if (encoding === BYTES && [...new Set(content.match(/\P{ASCII}/gu))].some((each) => !original.text.includes(each))) {
    throw new ToolError(`${path} is not UTF-8, so only ASCII text can be added. Use bash, keeping its encoding.`);
  }
  const characters = original.text.length + content.length;
  return { text: await offloadForTool({ overwrite }, characters, original.text, content), encoding };
}

export function requireStorable(path: string, bytes: number): void {
  if (bytes > MAX_FILE_BYTES) throw new ToolError(`${path} would exceed ${MAX_FILE_MIB} MiB. Produce it with bash.`);
}

async function loadOriginal(named: Named, context: ToolContext): Promise<Original> {
  if (named.filePath.endsWith("/")) {
    throw new ToolError(`${named.filePath} names a folder. Name a file in it, and any missing folders are created.`);
  }
  const file = await callHost(context, "file.load", { ...targetOf(named, named.filePath), maxBytes: MAX_FILE_BYTES });
  const { path, version } = file;
  const loaded = { path, version, readable: context.allows({ permission: "read", subject: path }) };
  if (file.kind === "missing") {
    return {
      ...loaded,
      kind: "missing",
      problem: file.advice,
      encoding: await encodingOf(Buffer.alloc(0), file.encoding),
    };
  }
  if (file.kind === "too-large") {
    return { ...loaded, kind: "opaque", problem: `${path} is larger than ${MAX_FILE_MIB} MiB. Change it with bash.` };
  }
  const bytes = Buffer.from(file.base64, "base64");
  const present = { ...loaded, link: file.link, mode: file.mode, size: bytes.length };
  const encoding = await encodingOf(bytes, file.encoding);
  if (!encoding) {
    return {
      ...present,
      kind: "opaque",
      problem: `${path} is binary, or text in an unknown encoding. Change it with bash.`,
    };
  }
  return { ...present, kind: "text", encoding, text: encoding.decode(bytes) };
}

/** A file that has gone holds nothing to lose, and could not be read again. */
function requireCurrent(original: Original, { seen }: ToolContext): Original {
  const { kind, path, version } = original;
  if (kind !== "missing" && (seen.get(path) ?? version) !== version) {
    throw new ToolError(`${path} has changed since you last read or wrote it. Read it again, then redo the change.`);
  }
  return original;
}

function requireWhole({ original: { path }, after }: Change): void {
  if (!after) return;
  const bytes = after.encoding.encode(after.text);
  requireStorable(path, bytes.length);
  if (/\p{Surrogate}/u.test(after.text)) {
    throw new ToolError(`This would leave half of a surrogate pair in ${path}. Write whole characters.`);
  }
  if (after.encoding !== UTF8 && after.encoding.decode(bytes) !== after.text) {
    throw new ToolError(
      `${path} is in ${after.encoding.name}, which lacks some of these characters. Write it without them.`,
    );
  }
}
