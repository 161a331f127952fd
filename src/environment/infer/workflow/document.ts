// Reads workflows and actions with GitHub's own parser, into plain values.
import { ACTION_ROOT } from "@actions/workflow-parser/actions/action-constants";
import { JSONObjectReader } from "@actions/workflow-parser/templates/json-object-reader";
import { TemplateSchema } from "@actions/workflow-parser/templates/schema/index";
import { TemplateContext, TemplateValidationErrors } from "@actions/workflow-parser/templates/template-context";
import { readTemplate } from "@actions/workflow-parser/templates/template-reader";
import { type LiteralToken, StringToken, type TemplateToken } from "@actions/workflow-parser/templates/tokens/index";
import {
  isBasicExpression,
  isBoolean,
  isMapping,
  isNumber,
  isSequence,
  isString,
} from "@actions/workflow-parser/templates/tokens/type-guards";
import { NoOperationTraceWriter } from "@actions/workflow-parser/templates/trace-writer";
import { WORKFLOW_ROOT } from "@actions/workflow-parser/workflows/workflow-constants";
import { YamlObjectReader } from "@actions/workflow-parser/workflows/yaml-object-reader";
import { parse as parseYaml } from "yaml";
// The package's own modules for these two import JSON in a way that Node refuses, and it does not export the files.
import actionSchema from "../../../../node_modules/@actions/workflow-parser/dist/action-v1.0.min.json" with {
  type: "json",
};
import workflowSchema from "../../../../node_modules/@actions/workflow-parser/dist/workflow-v1.0.min.json" with {
  type: "json",
};
import { UNKNOWN } from "../plan.ts";
import { type Data, type Repository, record } from "../repository.ts";
import { Expression } from "./expressions.ts";

const MAX_VALUES = 50_000;
/** The parser searches the whole file for each. */
const MAX_ALIASES = 200;

const schemas = new Map<string, TemplateSchema>();

const places = new WeakMap<object, string>();

/** The file and line where a map of a document begins. */
export function placeOf(node: object): string {
  return places.get(node) ?? "";
}

export async function readDocument(repository: Repository, path: string, kind: "workflow" | "action"): Promise<Data> {
  const parse = (content: string): unknown => {
    const aliases = content.match(/[:,[-]\s{0,9}\*\w/g)?.length ?? 0;
    if (aliases > MAX_ALIASES) throw new Error(`it has more than ${MAX_ALIASES} aliases`);
    // Unlike GitHub's parser, this refuses aliases that multiply each other.
    if (aliases > 0) parseYaml(content, { uniqueKeys: false, logLevel: "error" });
    const [definitions, root] = kind === "action" ? [actionSchema, ACTION_ROOT] : [workflowSchema, WORKFLOW_ROOT];
    const schema =
      schemas.get(kind) ?? TemplateSchema.load(new JSONObjectReader(undefined, JSON.stringify(definitions)));
    schemas.set(kind, schema);
    const context = new TemplateContext(new TemplateValidationErrors(10), schema, new NoOperationTraceWriter());
    const reader = new Reader(undefined, content);
    if (reader.errors[0]) throw new Error(reader.errors[0].message);
    const token = readTemplate(context, root, reader, undefined);
    const document = token && plain(token, path);
    // GitHub may know keys that this parser does not, so an error counts only where it leaves nothing to read.
    const jobs = Object.values(record(document, "jobs")).map((job) => record(job));
    const isUsable =
      kind === "action"
        ? record(document).runs
        : jobs.some(({ steps, uses }) => uses || (Array.isArray(steps) && steps[0]));
    if (!isUsable) throw new Error(context.errors.getErrors()[0]?.message ?? "it has no steps");
    return document;
  };
  return record(await repository.parsed(path, parse));
}

class Reader extends YamlObjectReader {
  #values = 0;

  override allowLiteral(): LiteralToken | undefined {
    if (++this.#values > MAX_VALUES) throw new Error(`it has more than ${MAX_VALUES} values`);
    const token = super.allowLiteral();
    // Given a scalar's source, the parser would look for expressions in that, before its lines are folded.
    return token && isString(token) ? new StringToken(token.file, token.range, token.value, undefined) : token;
  }
}

function plain(token: TemplateToken, path: string): unknown {
  if (isMapping(token)) {
    const map = Object.fromEntries([...token].map(({ key, value }) => [key.toString(), plain(value, path)]));
    places.set(map, `${path}:${token.line}`);
    return map;
  }
  if (isSequence(token)) return [...token].map((item) => plain(item, path));
  if (isBasicExpression(token)) return new Expression(token.expression);
  // The parser leaves an expression that it refuses as text.
  if (isString(token)) return token.value.replace(/\$\{\{.{0,1000}?\}\}/gs, () => UNKNOWN);
  return isNumber(token) || isBoolean(token) ? token.value : null;
}
