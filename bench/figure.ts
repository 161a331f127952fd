/** One measured value beside the most that it may be. */
export interface Figure {
  readonly name: string;
  readonly value: number;
  readonly unit: string;
  /** Absent where the figure has no target of its own. */
  readonly atMost?: number;
  /** What the value was made from, and under which conditions. */
  readonly notes?: readonly string[];
}

/** Measures, and throws if the work was not really done. `folder` is empty, and is removed afterwards. */
export type Measure = (folder: string) => Promise<Figure[]>;

export const isMet = ({ value, atMost = value }: Figure): boolean => value <= atMost;

/** Three significant digits, or a whole number. */
export const rounded = (value: number): number => (value >= 100 ? Math.round(value) : Number(value.toPrecision(3)));

export function describe(figure: Figure): string {
  const { name, value, unit, atMost, notes = [] } = figure;
  const amount = (number: number) => `${rounded(number)} ${unit}`.trim();
  const verdict = atMost === undefined ? "" : isMet(figure) ? "met" : "MISSED";
  const target = atMost === undefined ? "" : ` (at most ${amount(atMost)})`;
  return [`${verdict.padEnd(8)}${name}: ${amount(value)}${target}`, ...notes].join("\n          ");
}

/** By nearest rank: `percentile(values, 50)` is the median. */
export function percentile(values: readonly number[], rank: number): number {
  const value = values.toSorted((a, b) => a - b)[Math.ceil((rank / 100) * values.length) - 1];
  if (value === undefined) throw new Error("Nothing was measured");
  return value;
}

export const median = (values: readonly number[]): number => percentile(values, 50);

export async function millisecondsOf(work: () => unknown): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
