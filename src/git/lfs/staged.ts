import type { Repository } from "../command.ts";
import { editTree } from "../edits.ts";
import { externalsOf, runIn } from "../externals.ts";
import { type Attachment, attachmentsAmong, packedObjects } from "./attachments.ts";
import type { Pointer } from "./pointer.ts";

/** The content that came with a stage's packs. */
export async function* stagedContent(stage: Repository, pointers: readonly Pointer[]): AsyncGenerator<Attachment> {
  if (pointers.length === 0) return;
  const git = runIn(stage);
  yield* attachmentsAmong(git, await packedObjects(git, `${stage.folder}/objects`), pointers);
}

/** The tree with the content in place of each pointer that it came with. */
export async function withLfsContent(stage: Repository, tree: string): Promise<string> {
  const files = (await externalsOf(stage, tree)).lfsFiles;
  const blobs = new Map<string | undefined, string>();
  const pointers = files.flatMap(({ pointer }) => pointer ?? []);
  for await (const { pointer, content } of stagedContent(stage, pointers)) {
    blobs.set(pointer.oid, await stage.text(["hash-object", "-w", "--stdin"], { input: content }));
  }
  if (blobs.size === 0) return tree;
  const lines = files.flatMap(({ mode, name, pointer }) => {
    const blob = blobs.get(pointer?.oid);
    return blob ? `${mode} ${blob}\t${name}\0` : [];
  });
  const input = Buffer.from(lines.join(""), "latin1");
  return editTree(stage, tree, (env) => stage.run(["update-index", "-z", "--index-info"], { env, input }));
}
