import { unescape as percentDecode } from "node:querystring";
import { getTransformStream } from "@probot/pino";
import pino, { type Logger } from "pino";
import { createRedactor } from "../transcript/redact.ts";
import type { Settings } from "./settings.ts";

/** Probot's usual log, on standard output, with the settings' credentials and `secrets` masked in every line. */
export async function openLog(settings: Settings, secrets: readonly string[]): Promise<Logger> {
  const redactor = createRedactor([...credentialsOf(settings), ...secrets]);
  const mask = (_key: string, value: unknown): unknown => (typeof value === "string" ? redactor.text(value) : value);
  // String by string, since a mask laid over the line itself could take a quotation mark or a number with it.
  const streamWrite = (line: string): string => `${JSON.stringify(JSON.parse(line, mask))}\n`;

  const format = await getTransformStream({ logFormat: settings.logFormat });
  const output = pino.destination(1);
  format.on("data", (line: string) => output.write(line));
  return pino({ name: "probot", level: settings.logLevel, hooks: { streamWrite } }, format);
}

export function credentialsOf({ app, servers, apiToken, metricsToken }: Settings): string[] {
  const passwords = Object.values(servers ?? {}).flatMap((address) => {
    const { password, searchParams } = new URL(address);
    return [password, percentDecode(password), ...searchParams.getAll("password")];
  });
  return [app?.privateKey, app?.webhookSecret, apiToken, metricsToken, ...passwords].filter(
    (value) => value !== undefined,
  );
}
