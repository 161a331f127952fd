import type { Json } from "../../session/messages.ts";

/** A schema may refer to itself, or to one part many times over. */
const MAX_DEPTH = 8;
const MAX_PARTS = 500;

type Schema = { readonly [key: string]: Json | undefined };

/** A server's JSON Schema as a TypeScript type, which takes far fewer tokens. `notes` keeps its fields' descriptions. */
export function typeOf(root: Json, notes: boolean): string {
  let parts = 0;

  function render(given: Json | undefined, depth: number): string {
    if (depth > MAX_DEPTH || ++parts > MAX_PARTS) return "unknown";
    const schema = objectOf(given);
    const inner = (part: Json | undefined): string => render(part, depth + 1);
    if (typeof schema.$ref === "string") {
      const path = schema.$ref.split("/").slice(1);
      return inner(path.reduce((at: Json | undefined, key) => objectOf(at)[key], root));
    }
    if (schema.const !== undefined) return JSON.stringify(schema.const);
    if (Array.isArray(schema.enum)) return schema.enum.map((value) => JSON.stringify(value)).join(" | ");
    const choices = schema.anyOf ?? schema.oneOf;
    if (Array.isArray(choices) && !schema.properties) return choices.map(inner).join(" | ");
    if (Array.isArray(schema.allOf) && !schema.properties) return schema.allOf.map(inner).join(" & ");
    if (Array.isArray(schema.type)) return schema.type.map((type) => inner({ ...schema, type })).join(" | ");
    if (schema.type === "array") return `Array<${inner(schema.items)}>`;
    if (schema.type === "integer") return "number";
    if (typeof schema.type === "string" && schema.type !== "object") return schema.type;
    if (!schema.properties) return schema.type ? "object" : "unknown";

    const required = new Set(Array.isArray(schema.required) ? schema.required : []);
    const fields = Object.entries(objectOf(schema.properties)).map(([key, field]) => {
      const { description } = objectOf(field);
      const note = notes && typeof description === "string" ? ` /* ${description.replaceAll(/\s+/g, " ")} */` : "";
      return `${/^[\w$]+$/.test(key) ? key : JSON.stringify(key)}${required.has(key) ? "" : "?"}: ${inner(field)}${note}`;
    });
    return `{${fields.join(", ")}}`;
  }

  return render(root, 0);
}

function objectOf(value: Json | undefined): Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value) ? value : {};
}
