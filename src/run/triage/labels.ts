import type { Config } from "../../config/config.ts";
import type { Label } from "../../github/api/triage.ts";

const MAX_APPLIED = 5;

/** The labels that triage may apply, spelt as the repository spells them. A trigger would start a task, so none is. */
export function allowedLabels(config: Pick<Config, "triage" | "triggers">, existing: readonly Label[]): Label[] {
  const known = byName(existing);
  const configured = config.triage.labels.map((name) => known.get(fold(name)) ?? { name });
  const triggers = config.triggers.label.map(fold);
  const pool = configured.length > 0 ? byName(configured) : known;
  return [...pool.values()].filter(({ name }) => !triggers.includes(fold(name)));
}

/** Sorts the model's wishes into those that it gets and those that it does not. */
export function chooseLabels(
  wanted: readonly string[],
  allowed: readonly Label[],
): { labels: string[]; refused: string[] } {
  const known = byName(allowed);
  const wishes = byName(wanted.filter((name) => name.trim()).map((name) => known.get(fold(name)) ?? { name }));
  const names = [...wishes.values()].map(({ name }) => name);
  const labels = names.filter((name) => known.has(fold(name))).slice(0, MAX_APPLIED);
  return { labels, refused: names.filter((name) => !labels.includes(name)) };
}

function byName(labels: readonly Label[]): Map<string, Label> {
  return new Map(labels.map((label) => [fold(label.name), label]));
}

function fold(name: string): string {
  return name.trim().toLowerCase();
}
