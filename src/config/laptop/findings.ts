import { z } from "zod";
import { isMapping, type Located } from "../formats/located.ts";
import { EMPTY_LAYER, type Layer } from "../layer.ts";
import { ConfigError, describeProblem, type Problem, quote } from "../problems.ts";

/** What the forgiving readers have to say of one file. */
export class Findings {
  readonly file: string;
  readonly #problems: Problem[] = [];
  readonly #warnings: string[] = [];
  readonly #notes: string[] = [];

  constructor(file: string) {
    this.file = file;
  }

  refuse(line: number, message: string): void {
    this.#problems.push({ file: this.file, line, message });
  }

  warn(line: number | undefined, message: string): void {
    this.#warnings.push(describeProblem({ file: this.file, line, message }));
  }

  note(line: number, message: string): void {
    this.#notes.push(describeProblem({ file: this.file, line, message }));
  }

  /** The entries that `schema` knows and accepts. One that it knows and refuses is dropped with a warning. */
  salvage<Schema extends z.ZodObject>(schema: Schema, node: Located): Partial<z.output<Schema>> {
    const kept = [...node.children].flatMap(([key, child]) => {
      if (!Object.hasOwn(schema.shape, key)) return [];
      const field: z.ZodType = schema.shape[key];
      const inner = field instanceof z.ZodOptional && field.unwrap();
      const section = inner instanceof z.ZodNullable && inner.unwrap();
      if (section instanceof z.ZodObject && isMapping(child)) {
        for (const [name, { line }] of child.children) {
          if (!Object.hasOwn(section.shape, name)) this.warn(line, `${quote(`${key}.${name}`)} is ignored.`);
        }
        return [[key, this.salvage(section, child)]];
      }
      const { data, error } = field.safeParse(child.value);
      if (error) this.warn(child.line, `${quote(key)} is ignored. ${error.issues[0]?.message}`);
      return error ? [] : [[key, data]];
    });
    return Object.fromEntries(kept);
  }

  /** Throws a `ConfigError` if anything was refused. */
  layer(parts: Partial<Layer>): Layer {
    if (this.#problems.length > 0) throw new ConfigError(this.#problems);
    return { ...EMPTY_LAYER, ...parts, warnings: this.#warnings, notes: this.#notes };
  }
}
