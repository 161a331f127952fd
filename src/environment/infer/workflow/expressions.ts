// Evaluates `${{ }}` and `if:` with GitHub's own evaluator, for a run of which only a part is known.
import { data, Evaluator, type Expr, Lexer, Parser } from "@actions/expressions";
import { FunctionCall, Grouping, Logical, Unary } from "@actions/expressions/ast";
import { truthy } from "@actions/expressions/result";
import { missingValue, SECRET, UNKNOWN } from "../plan.ts";
import type { Data } from "../repository.ts";

export class Expression {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

/** The contexts, such as `matrix`. Where a map has the key `*`, that gives the value of every key that it lacks. */
export type Scope = Data;

const MAX_LENGTH = 64 * 1024;
const CONTEXTS = [
  "github",
  "env",
  "vars",
  "job",
  "jobs",
  "steps",
  "runner",
  "secrets",
  "strategy",
  "matrix",
  "needs",
  "inputs",
];
const RESULTS = { success: true, always: true, failure: false, cancelled: false, hashFiles: UNKNOWN };
const FUNCTIONS = new Map(
  Object.entries(RESULTS).map(([name, result]) => [
    name.toLowerCase(),
    { name, minArgs: 0, maxArgs: 255, call: () => toData(result) },
  ]),
);

class Missing extends Error {}

class Context extends data.Dictionary {
  readonly #entries: Map<string, unknown>;

  constructor(values: Data) {
    super();
    this.#entries = new Map(Object.entries(values).map(([key, value]) => [key.toLowerCase(), value]));
  }

  override get(key: string): data.ExpressionData {
    return toData(this.#entries.get(this.#entries.has(key.toLowerCase()) ? key.toLowerCase() : "*"));
  }

  override pairs(): { key: string; value: data.ExpressionData }[] {
    return [...this.#entries.keys()].map((key) => ({ key, value: this.get(key) }));
  }

  override values(): data.ExpressionData[] {
    return this.pairs().map(({ value }) => value);
  }
}

function toData(value: unknown): data.ExpressionData {
  if (typeof value === "string" && missingValue(value)) throw new Missing(value.includes(SECRET) ? SECRET : UNKNOWN);
  if (Array.isArray(value)) return new data.Array(...value.map(toData));
  return typeof value === "object" && value !== null ? new Context(value as Data) : data.reviver("", value ?? null);
}

function parse(text: string): Expr {
  // The lexer reads only the first doubled quote of a string as one quote.
  const tokens = new Lexer(text)
    .lex()
    .tokens.map((token) =>
      token.lexeme.startsWith("'") ? { ...token, value: token.lexeme.slice(1, -1).replaceAll("''", "'") } : token,
    );
  return new Parser(tokens, CONTEXTS, [...FUNCTIONS.values()]).parse();
}

function run(expression: Expr, scope: Scope): data.ExpressionData {
  return new Evaluator(expression, new Context(scope), FUNCTIONS).evaluate();
}

function attempt<T>(work: () => T): T | string {
  try {
    return work();
  } catch (error) {
    return error instanceof Missing ? error.message : UNKNOWN;
  }
}

/** Replaces every expression in a value. One that cannot be evaluated becomes `UNKNOWN` or `SECRET`. */
export function evaluate(node: unknown, scope: Scope): unknown {
  if (Array.isArray(node)) return node.map((item) => evaluate(item, scope));
  if (typeof node !== "object" || node === null) return node;
  if (!(node instanceof Expression))
    return Object.fromEntries(Object.entries(node).map(([key, value]) => [key, evaluate(value, scope)]));
  return attempt(() => {
    const expression = parse(node.text);
    // Text with expressions in it is a call of `format`. Its known parts are worth keeping.
    const isText = expression instanceof FunctionCall && expression.functionName.lexeme === "format";
    const [template = "", ...parts] = isText
      ? expression.args.map((part) => attempt(() => run(part, scope).coerceString()))
      : [];
    const json = isText
      ? JSON.stringify(
          template.replace(/\{\{|\}\}|\{(\d+)\}/g, (found, index) => (index ? (parts[index] ?? "") : found.charAt(0))),
        )
      : JSON.stringify(run(expression, scope), data.replacer);
    return json.length > MAX_LENGTH ? UNKNOWN : JSON.parse(json);
  });
}

/** Whether an `if:` holds, or `undefined` if that depends on what is unknown. */
export function holds(condition: unknown, scope: Scope): boolean | undefined {
  if (condition === undefined || condition === null || condition === "") return true;
  const decide = (expression: Expr): boolean | undefined => {
    if (expression instanceof Grouping) return decide(expression.group);
    if (expression instanceof Unary) {
      const inner = decide(expression.expr);
      return inner === undefined ? undefined : !inner;
    }
    if (expression instanceof Logical) {
      const decisive = expression.operator.lexeme === "||";
      const results = expression.args.map(decide);
      return results.includes(decisive) ? decisive : results.includes(undefined) ? undefined : !decisive;
    }
    const result = attempt(() => truthy(run(expression, scope)));
    // A step that runs only where a secret is set needs that secret.
    return typeof result === "boolean" ? result : result === SECRET ? false : undefined;
  };
  const result = attempt(() => decide(parse(condition instanceof Expression ? condition.text : String(condition))));
  return typeof result === "string" ? undefined : result;
}
