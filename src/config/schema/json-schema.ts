import { z } from "zod";
import { settingsSchema } from "./settings.ts";

type Part = { readonly [keyword: string]: unknown };

/** The schema of `.github/agent.yml` and the operator's file, for editors. */
export function jsonSchema(): Part {
  const long = z.toJSONSchema(settingsSchema, { io: "input", target: "draft-7" });
  return { title: "Countersign configuration", ...JSON.parse(JSON.stringify(long), (_, part) => asWritten(part)) };
}

/** The library describes a value after its shorthand has been spelt out. `shorthand` is set in fields.ts. */
function asWritten(part: Part | null): unknown {
  if (!part?.shorthand) return part;
  const { shorthand, ...long } = part;
  if (shorthand === "duration") return { anyOf: [{ type: "string" }, { const: 0 }] };
  if (shorthand === "name") return { anyOf: [long, { type: "string" }] };
  if (shorthand === "switch") return { anyOf: [long, { type: "boolean" }] };
  return { anyOf: [long, shorthand === "item" ? long.items : { enum: ["allow", "ask", "deny"] }] };
}
