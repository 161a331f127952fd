// Our validator passes over some keywords unless others stand beside them. People often leave those out.

type Schema = Record<string, unknown>;

/** The type that each keyword speaks of. */
const KEYWORDS = {
  object: [
    ...["properties", "required", "additionalProperties", "patternProperties"],
    ...["propertyNames", "minProperties", "maxProperties"],
  ],
  array: ["items", "prefixItems", "contains", "minItems", "maxItems", "uniqueItems"],
  string: ["minLength", "maxLength", "pattern"],
  number: ["minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"],
};
const NESTED = [
  "items",
  "prefixItems",
  "additionalItems",
  "contains",
  "additionalProperties",
  "allOf",
  "anyOf",
  "oneOf",
];
const COMBINING = ["allOf", "anyOf", "oneOf", "patternProperties"];
const NAMED = ["properties", "patternProperties", "$defs"];

/** A schema that says what this one implies. Whatever fits it fits the original. */
export function explicit({ $schema: _, definitions, ...schema }: Schema): Schema {
  // Each draft looks for definitions under one name only, and the newest is assumed.
  const root = spellOut(
    isSchema(definitions) ? { ...schema, $defs: { ...definitions, ...(schema.$defs ?? {}) } } : schema,
  );
  // A provider refuses these at the top of a tool's input. With its type as a list, the result is wrapped in an object.
  return root.type === "object" && COMBINING.some((key) => key in root) ? { ...root, type: ["object"] } : root;
}

function spellOut(original: Schema): Schema {
  const schema = { ...original };
  if (typeof schema.$ref === "string") schema.$ref = schema.$ref.replace(/^#\/definitions\//, "#/$defs/");
  const implied = Object.entries(KEYWORDS).flatMap(([type, words]) =>
    words.some((word) => word in schema) ? type : [],
  );
  if (implied.length > 0) schema.type ??= implied.length === 1 ? implied[0] : implied;
  if (implied.includes("array") && !schema.prefixItems) schema.items ??= {};
  if (Array.isArray(schema.required)) {
    const other = schema.patternProperties ? {} : (schema.additionalProperties ?? {});
    const listed = isSchema(schema.properties) ? schema.properties : {};
    const unlisted = schema.required.filter((name) => !Object.hasOwn(listed, name));
    schema.properties = { ...listed, ...Object.fromEntries(unlisted.map((name) => [name, other])) };
  }

  for (const key of NESTED) if (key in schema) schema[key] = within(schema[key]);
  for (const key of NAMED) {
    const named = schema[key];
    if (!isSchema(named)) continue;
    schema[key] = Object.fromEntries(Object.entries(named).map(([name, value]) => [name, within(value)]));
  }
  return schema;
}

function within(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(within);
  return isSchema(value) ? spellOut(value) : value;
}

export function isSchema(value: unknown): value is Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
