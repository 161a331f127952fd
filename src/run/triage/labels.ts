import type { Config } from "../../config/config.ts";
import type { Label } from "../../github/api/triage.ts";

const MAX_APPLIED = 5;

/** Each is spelt as the repository spells it. */
export interface Labels {
  readonly allowed: readonly Label[];
  /** The repository's others. Any of them might start a workflow or a merge, so they are left to a person. */
  readonly others: readonly Label[];
}

/** A trigger would start a task, so none is allowed. */
export function sortLabels(config: Pick<Config, "triage" | "triggers">, existing: readonly Label[]): Labels {
  const known = byName(existing);
  const configured = config.triage.labels.map((name) => known.get(fold(name)) ?? { name });
  const triggers = config.triggers.label.map(fold);
  const allowed = [...byName(configured).values()].filter(({ name }) => !triggers.includes(fold(name)));
  return { allowed, others: [...known.values()].filter((label) => !allowed.includes(label)) };
}

/** Sorts the model's wishes into those that are applied and those that are only suggested. */
export function chooseLabels(
  wanted: readonly string[],
  { allowed, others }: Labels,
): { labels: string[]; refused: string[] } {
  const [listed, known] = [byName(allowed), byName([...others, ...allowed])];
  const wishes = byName(wanted.filter((name) => name.trim()).map((name) => known.get(fold(name)) ?? { name }));
  const names = [...wishes.values()].map(({ name }) => name);
  const labels = names.filter((name) => listed.has(fold(name))).slice(0, MAX_APPLIED);
  return { labels, refused: names.filter((name) => !labels.includes(name)) };
}

function byName(labels: readonly Label[]): Map<string, Label> {
  return new Map(labels.map((label) => [fold(label.name), label]));
}

function fold(name: string): string {
  return name.trim().toLowerCase();
}
