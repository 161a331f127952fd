import { LIMITS } from "../limits.ts";
import { quote } from "../problems.ts";
import { pastingFix } from "./source.ts";

/** A value, and where each part of it was written. */
export interface Located {
  readonly value: unknown;
  /** The text before its references were filled in, which is what a message may show. */
  readonly written?: string;
  /** For a map's entry, the line of its key. */
  readonly line: number;
  /** Entries or items in written order, which an object would lose for keys that look like numbers. */
  readonly children: ReadonlyMap<string, Located>;
}

export function isMapping({ value }: Located): boolean {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The same map or list, with other contents. */
export function withChildren(node: Located, entries: readonly (readonly [string, Located])[]): Located {
  const values = entries.map(([key, { value }]) => [key, value] as const);
  const value = Array.isArray(node.value) ? values.map(([, item]) => item) : Object.fromEntries(values);
  return { value, line: node.line, children: new Map(entries) };
}

export function objectToKey(name: string, earlier: Located | undefined): string | undefined {
  if (earlier) return `${quote(name)} is already set on line ${earlier.line}. Join the two, or remove one.`;
  if (name === "<<") return "A merge key (<<) leaves the order of rules unclear. Write the entries out.";
  if (name === "__proto__") return "__proto__ cannot be a key. Rename it.";
  const fix = pastingFix(name);
  return fix && `${quote(name)} is not what it looks like. ${fix}`;
}

export function objectToSize(depth: number, values: number): string | undefined {
  if (depth > LIMITS.depth) return `Values nest more than ${LIMITS.depth} levels deep. Flatten them.`;
  return values > LIMITS.values ? `The file has more than ${LIMITS.values} values. Remove some.` : undefined;
}
