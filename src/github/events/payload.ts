// What every webhook's payload has, whatever its event.
import { z } from "zod";
import type { Trigger } from "../types.ts";

export const text = z
  .string()
  .nullish()
  .transform((value) => value ?? "");
export const id = z.number().int().default(0);
export const account = z.object({ login: z.string(), id, type: text });
export const time = z.iso.datetime({ offset: true }).nullish();

const envelope = z
  .object({
    sender: account.nullish(),
    installation: z.object({ id: z.number() }).nullish(),
    changes: z.object({ old_issue: z.unknown().optional() }).nullish(),
    repository: z
      .object({ id, full_name: text, name: text, owner: z.object({ login: text }).nullish() })
      .transform(({ id, full_name, name, owner }) => {
        const [fullOwner = "", fullName = ""] = full_name.split("/");
        return { id, owner: owner?.login || fullOwner, name: name || fullName };
      })
      .refine(({ owner, name }) => owner !== "" && name !== "", "it names no repository"),
  })
  .transform(({ repository, installation, ...rest }) => ({
    ...rest,
    repository: { ...repository, ...(installation && { installation: installation.id }) },
  }));

export function isBot({ login, type }: z.infer<typeof account>, slug: string): boolean {
  const name = login.toLowerCase();
  return type === "Bot" || name.endsWith("[bot]") || name === slug.toLowerCase();
}

export function ignore(reason: string): Trigger {
  return { kind: "ignore", reason };
}

export function malformed({ issues }: z.ZodError): Trigger {
  const problems = issues.map(({ path, message }) => `${path.join(".") || "payload"}: ${message}`);
  return ignore(`The payload is malformed (${problems.join("; ")}).`);
}

export type Context = z.infer<typeof envelope> & { readonly slug: string };

/** Checks a payload against an event's schema and the envelope, and only then has it read. */
export function reader<Event, Result extends Trigger | undefined>(
  schema: z.ZodType<Event>,
  read: (event: Event, context: Context) => Result,
): (payload: unknown, slug: string) => Result | Trigger {
  return (payload, slug) => {
    const event = schema.safeParse(payload);
    if (!event.success) return malformed(event.error);
    const context = envelope.safeParse(payload);
    return context.success ? read(event.data, { ...context.data, slug }) : malformed(context.error);
  };
}
