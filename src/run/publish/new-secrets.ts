import type { Edit, Stage } from "../../git/types.ts";
import type { Redactor } from "../../transcript/redact.ts";
import { secretsIn } from "../../transcript/secret-scan.ts";

interface Finding {
  readonly path: string;
  /** Absent when the secret is in the file's name. */
  readonly line?: number;
}

/** The files that gain a secret. What was already in the file, or in a deleted one that it may have been moved from, is not new. */
export async function newSecrets(redactor: Redactor, stage: Stage, edits: readonly Edit[]): Promise<Finding[]> {
  const scan = async (
    some: readonly Edit[],
    side: "before" | "after",
  ): Promise<Map<Edit, { content: Buffer; secrets: string[] }>> => {
    const present = some.filter((edit) => edit[side]);
    const contents = await stage.read(present.flatMap((edit) => edit[side] ?? []));
    const found = new Map<Edit, { content: Buffer; secrets: string[] }>();
    for (const [index, edit] of present.entries()) {
      const content = contents[index] as Buffer;
      const secrets = [...(await secretsIn(redactor, content)), ...(await secretsIn(redactor, Buffer.from(edit.path)))];
      found.set(edit, { content, secrets });
    }
    return found;
  };
  const suspects = [...(await scan(edits, "after"))].filter(([, { secrets }]) => secrets.length > 0);
  if (suspects.length === 0) return [];

  const deleted = edits.filter(({ after }) => !after);
  const then = await scan([...suspects.map(([edit]) => edit), ...deleted], "before");
  const moved = new Set(deleted.flatMap((edit) => then.get(edit)?.secrets ?? []));
  return suspects.flatMap(([edit, { content, secrets }]) => {
    const known = new Set(then.get(edit)?.secrets);
    const added = secrets.find((secret) => !known.has(secret) && !moved.has(secret));
    if (!added) return [];
    return { path: edit.path, line: lineOf(content, added) };
  });
}

function lineOf(content: Buffer, text: string): number | undefined {
  const at = content.indexOf(text);
  if (at < 0) return undefined;
  let line = 1;
  for (let index = 0; index < at; index++) if (content[index] === 0x0a) line++;
  return line;
}
