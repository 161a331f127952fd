import { itemOf } from "../../agent/ask.ts";
import type { Edit, Stage } from "../../git/types.ts";
import { roomLeft } from "../../github/words/ask.ts";
import type { Need, Policy } from "../../permission/rule.ts";
import type { Shown } from "../../session/ask.ts";
import type { Trees } from "./staged-change.ts";

/** The edits that one ask shows. */
export interface Part {
  readonly needs: readonly Need[];
  readonly shown: Shown;
}

export function needOf({ path }: Edit): Need {
  // As a pattern, a name with a wildcard in it would cover other files too.
  return { permission: "edit", subject: path, ...(!/[*?\\]/.test(path) && { always: path }) };
}

/**
 * Divides edits among asks that each fit in a comment. The longest go first, each to the first ask with room for it,
 * so when `always` takes one ask's files away, the others stay as they were.
 */
export async function divide(
  stage: Stage,
  change: Trees,
  edits: readonly Edit[],
  policy: Pick<Policy, "judge">,
): Promise<{ parts: Part[]; tooLong: Edit[] }> {
  const partOf = async (some: readonly Edit[]): Promise<Part> => ({
    needs: some.map(needOf),
    shown: await show(stage, change, some),
  });
  const roomBeside = ({ needs, shown }: Part): number => {
    const items = needs.map((need) => itemOf(need, policy));
    return roomLeft({ id: "00000000", digest: "", occasion: "", kind: "publish", items, shown });
  };
  const whole = await partOf(edits);
  if (roomBeside(whole) >= 0) return { parts: [whole], tooLong: [] };

  const capacity = roomBeside({ needs: [], shown: { form: "diff", text: "", files: [] } });
  const sized: { edit: Edit; size: number }[] = [];
  for (const edit of edits) sized.push({ edit, size: capacity - roomBeside(await partOf([edit])) });

  const groups: { members: Set<Edit>; room: number }[] = [];
  for (const { edit, size } of sized.filter(({ size }) => size <= capacity).sort((a, b) => b.size - a.size)) {
    const group = groups.find(({ room }) => room >= size) ?? { members: new Set(), room: capacity };
    if (group.members.size === 0) groups.push(group);
    group.members.add(edit);
    group.room -= size;
  }
  const parts: Part[] = [];
  for (const { members } of groups) parts.push(await partOf(edits.filter((edit) => members.has(edit))));
  return { parts, tooLong: sized.filter(({ size }) => size > capacity).map(({ edit }) => edit) };
}

async function show(stage: Stage, change: Trees, edits: readonly Edit[]): Promise<Shown> {
  const byPath = new Map(edits.map((edit) => [edit.path, edit]));
  const tree = await stage.part(change, (path) => byPath.has(path));
  const [diff, changes] = await Promise.all([stage.diff(change.from, tree), stage.changes(change.from, tree)]);
  const binaries = changes.flatMap(({ path, additions }) => {
    const edit = byPath.get(path);
    const version = edit?.after ?? edit?.before;
    return version && additions === undefined ? [`Binary file ${JSON.stringify(path)}: ${version.bytes} bytes\n`] : [];
  });
  const files = edits.map(({ path, before, after }) => ({ path, from: before?.id, blob: after?.id }));
  return { form: "diff", text: diff + binaries.join(""), files };
}
