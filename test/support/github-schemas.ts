import { existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import Ajv from "ajv";
import addFormats from "ajv-formats";

const folder = process.env.GITHUB_SCHEMAS;
export const hasGitHubSchemas = Boolean(folder);

const ANNOTATIONS = new Set(["description", "title", "example", "examples", "default", "deprecated", "discriminator"]);
const validators = new Map();
const ajv = addFormats(
  new Ajv({ strict: false, logger: false, inlineRefs: false, validateSchema: false, code: { optimize: false } }),
);

/**
 * Holds a fake GitHub's traffic to GitHub's published schemas. The function that this gives throws if a request,
 * reply or webhook since its last call broke them. Without GITHUB_SCHEMAS it checks nothing, except in CI.
 */
export function watchSchemas(github) {
  if (!hasGitHubSchemas && process.env.CI === "true") throw new Error("Set GITHUB_SCHEMAS, or run `. .ci/services`.");
  const seen = { requests: 0, deliveries: 0 };
  return () => {
    if (!hasGitHubSchemas) return;
    const requests = github.requests.slice(seen.requests);
    const deliveries = github.webhooks.deliveries.slice(seen.deliveries);
    seen.requests += requests.length;
    seen.deliveries += deliveries.length;
    const problems = new Set([...requests.flatMap(exchangeProblems), ...deliveries.flatMap(deliveryProblems)]);
    if (problems.size > 0) throw new Error(`GitHub's schemas were broken:\n${[...problems].join("\n")}`);
  };
}

function exchangeProblems({ route, query, body, status, reply }) {
  const operation = compiled("openapi", route, restOperation);
  if (!operation) return [`${route} is not in GitHub's API`];
  const problems = [...operation("query", query), ...operation("body", body ?? {})];
  // The schemas list only some of the errors that an operation can give.
  if (status < 300) problems.push(...operation(`reply ${status}`, JSON.parse(JSON.stringify(reply ?? null))));
  return problems;
}

function deliveryProblems({ event, payload }) {
  const name = `${event}-${payload.action}`.replaceAll("_", "-");
  return compiled("openapi-webhooks", name, webhook)?.("payload", payload) ?? [`${name} is not a GitHub webhook`];
}

function restOperation(document, route) {
  const [method, path] = route.split(" ");
  const operation = document.paths[path]?.[method.toLowerCase()];
  if (!operation) return undefined;
  const follow = (node) => (node.$ref ? lookUp(document, node.$ref) : node);
  const content = (node) => follow(node).content?.["application/json"]?.schema;
  const query = (operation.parameters ?? []).map(follow).filter((parameter) => parameter.in === "query");
  const asText = (schema) =>
    ["integer", "boolean"].includes(schema.type) ? { pattern: "^(\\d+|true|false)$" } : schema;
  const body = content(operation.requestBody ?? {}) ?? { properties: {} };
  const successes = Object.entries(operation.responses).filter(([status]) => Number(status) < 300);
  return {
    // GitHub ignores a parameter that it does not know, so a misspelt one would otherwise go unnoticed.
    query: {
      properties: Object.fromEntries(query.map(({ name, schema }) => [name, asText(schema)])),
      additionalProperties: false,
    },
    body: body.properties ? { additionalProperties: false, ...body } : body,
    ...Object.fromEntries(successes.map(([status, reply]) => [`reply ${status}`, content(reply) ?? { type: "null" }])),
  };
}

function webhook(document, name) {
  const payload = document.webhooks[name]?.post.requestBody.content["application/json"].schema;
  return payload && { payload };
}

/** A function from one of an operation's parts and a value to the problems with it. Compiles on first use. */
function compiled(source, name, pick) {
  if (!validators.has(name)) {
    const extract = cachedExtract(source, name, pick);
    const check = (part, value) => {
      if (!extract.parts[part]) return [`${name}: GitHub gives no ${part}`];
      const validate = ajv.compile(extract.parts[part]);
      if (validate(value)) return [];
      return validate.errors.map(({ instancePath, message, params }) => {
        return `${name}: ${part}${instancePath} ${message} ${JSON.stringify(params)}`;
      });
    };
    for (const [id, schema] of Object.entries(extract?.shared ?? {})) if (!ajv.schemas[id]) ajv.addSchema(schema, id);
    validators.set(name, extract && check);
  }
  return validators.get(name);
}

/** The documents run to many megabytes, so what an operation needs is kept in a small file of its own. */
function cachedExtract(source, name, pick) {
  const original = join(folder, "node_modules/@octokit", source, "generated/api.github.com.json");
  const version = [original, new URL(import.meta.url)].map((file) => statSync(file).size).join("-");
  const cached = join(folder, "node_modules/.cache", `${source}-${version}`, `${encodeURIComponent(name)}.json`);
  if (!existsSync(cached)) {
    const document = JSON.parse(readFileSync(original, "utf8"));
    const picked = Object.entries(pick(document, name) ?? {});
    if (picked.length === 0) return undefined;
    const shared = {};
    const parts = Object.fromEntries(
      picked.map(([part, schema]) => [part, convert(schema, { source, document, shared })]),
    );
    mkdirSync(dirname(cached), { recursive: true });
    writeFileSync(`${cached}.${process.pid}`, JSON.stringify({ parts, shared }));
    renameSync(`${cached}.${process.pid}`, cached);
  }
  return JSON.parse(readFileSync(cached, "utf8"));
}

/** OpenAPI's dialect as plain JSON Schema. What it refers to is gathered in `context.shared`. */
function convert(schema, context) {
  if (Array.isArray(schema)) return schema.map((each) => convert(each, context));
  if (typeof schema !== "object" || schema === null) return schema;
  if (schema.$ref) {
    const id = `${context.source}.${schema.$ref.split("/").at(-1)}`;
    if (!(id in context.shared)) {
      context.shared[id] = true;
      context.shared[id] = convert(lookUp(context.document, schema.$ref), context);
    }
    return { $ref: id };
  }
  // An installation's account is published as both a user and an enterprise, which GitHub's own example is not.
  if (schema.allOf?.some(({ $ref }) => $ref?.endsWith("/enterprise"))) {
    return convert({ nullable: schema.nullable, anyOf: schema.allOf }, context);
  }
  const { nullable, properties, ...rest } = schema;
  const each = (entries) => Object.fromEntries(entries.map(([key, value]) => [key, convert(value, context)]));
  const plain = each(Object.entries(rest).filter(([key]) => !ANNOTATIONS.has(key)));
  if (properties) plain.properties = each(Object.entries(properties));
  return nullable ? { if: { type: "null" }, else: plain } : plain;
}

function lookUp(document, ref) {
  return ref
    .split("/")
    .slice(1)
    .reduce((node, key) => node[key], document);
}
