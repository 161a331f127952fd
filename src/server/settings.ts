import { createPrivateKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { unescape as percentDecode } from "node:querystring";
import type { Collector } from "../observe/tracing.ts";
import type { Shares } from "../store/turns.ts";

const LOG_LEVELS = ["trace", "debug", "info", "warn", "error", "fatal", "silent"] as const;
const LOG_FORMATS = ["pretty", "json"] as const;

type Environment = Readonly<Record<string, string | undefined>>;
/** Reads one variable. Blank counts as unset. */
type Read = (name: string) => string | undefined;

export type ServerRole = "all" | "web" | "worker";

export interface Settings {
  readonly role: ServerRole;
  readonly host: string;
  readonly port: number;
  /** The data folder, as an absolute path. */
  readonly data: string;
  /** Absent until the App is registered. */
  readonly app?: AppCredentials;
  /** Where registration saves the credentials. */
  readonly envFile: string;
  /** The organisation to register the App under, rather than the person who does it. */
  readonly organization?: string;
  /** Without a closing slash. */
  readonly githubApiUrl: string;
  /** Absent when the store and the queues are embedded. */
  readonly servers?: { readonly database: string; readonly redis: string };
  /** Absent when the session API is closed. */
  readonly apiToken?: string;
  /** Absent when the metrics are closed. */
  readonly metricsToken?: string;
  /** Where spans go. Absent when none are made. */
  readonly collector?: Collector;
  /** Where people reach this server, without a closing slash. Absent when comments link to no page. */
  readonly publicUrl?: string;
  /** How many sessions this process attends at once. */
  readonly concurrency: number;
  /** How many sessions of one repository, and of one installation, work at once over all processes. */
  readonly shares: Shares;
  /** How long calls under way may take to finish when the process is told to stop. */
  readonly graceSeconds: number;
  /** How long a silent worker keeps its sessions. */
  readonly leaseSeconds: number;
  /** How often failed webhooks are looked for. Zero for never. */
  readonly redeliverSeconds: number;
  readonly sweepSeconds: number;
  /** How long idle sessions and stored transcripts are kept. Zero for good. */
  readonly retentionDays: number;
  readonly logLevel: (typeof LOG_LEVELS)[number];
  readonly logFormat: (typeof LOG_FORMATS)[number];
}

export interface AppCredentials {
  readonly id: number;
  /** In PEM form. */
  readonly privateKey: string;
  readonly webhookSecret: string;
}

/** The message names the setting to change, and never repeats a value that may hold a secret. */
export class SettingsError extends Error {
  override readonly name = "SettingsError";
}

export function readSettings(env: Environment, role: ServerRole): Settings {
  const read: Read = (name) => env[name]?.trim() || undefined;
  const app = readApp(read);
  const servers = readServers(read);
  if (role !== "all" && !servers) {
    throw new SettingsError(`The ${role} role shares its work through DATABASE_URL and REDIS_URL. Set both.`);
  }
  if (role === "worker" && !app) {
    throw new SettingsError("A worker needs the App's credentials. Set APP_ID, PRIVATE_KEY and WEBHOOK_SECRET.");
  }
  return {
    role,
    app,
    servers,
    host: read("HOST") ?? "localhost",
    port: readInteger(read, "PORT", 0, 65_535) ?? 3000,
    data: resolve(read("COUNTERSIGN_DATA") ?? ".countersign"),
    envFile: resolve(".env"),
    organization: read("GH_ORG"),
    githubApiUrl: readUrl(read, "GITHUB_API_URL", ["https", "http"])?.replace(/\/$/, "") ?? "https://api.github.com",
    apiToken: read("COUNTERSIGN_API_TOKEN"),
    metricsToken: read("COUNTERSIGN_METRICS_TOKEN"),
    collector: readCollector(read),
    publicUrl: readPublicUrl(read),
    concurrency: readInteger(read, "COUNTERSIGN_CONCURRENCY", 1, 1000) ?? 4,
    shares: {
      repository: readInteger(read, "COUNTERSIGN_REPOSITORY_CONCURRENCY", 1, 100_000),
      installation: readInteger(read, "COUNTERSIGN_INSTALLATION_CONCURRENCY", 1, 100_000),
    },
    graceSeconds: readInteger(read, "COUNTERSIGN_GRACE_SECONDS", 0, 3600) ?? 15,
    leaseSeconds: readInteger(read, "COUNTERSIGN_LEASE_SECONDS", 3, 600) ?? 30,
    redeliverSeconds: readInteger(read, "COUNTERSIGN_REDELIVER_SECONDS", 0, 86_400) ?? 300,
    sweepSeconds: readInteger(read, "COUNTERSIGN_SWEEP_SECONDS", 1, 3600) ?? 60,
    retentionDays: readInteger(read, "COUNTERSIGN_RETENTION_DAYS", 0, 36_500) ?? 90,
    logLevel: readChoice(read, "LOG_LEVEL", LOG_LEVELS) ?? "info",
    logFormat: readChoice(read, "LOG_FORMAT", LOG_FORMATS) ?? "pretty",
  };
}

/** The values to mask wherever text is published. They are as written, since a key in base64 has no telltale shape. */
export function serverSecrets(env: Environment): string[] {
  const addresses = [env.DATABASE_URL, env.REDIS_URL].filter((url) => url && URL.parse(url)?.password);
  const headers = [env.OTEL_EXPORTER_OTLP_HEADERS, env.OTEL_EXPORTER_OTLP_TRACES_HEADERS]
    .flatMap((list) => list?.split(",") ?? [])
    .filter((header) => /^[^=]*(auth|key|token|secret)/i.test(header))
    .map((header) => percentDecode(header.slice(header.indexOf("=") + 1)).replace(/^\s*(Bearer|Basic) /i, ""));
  const tokens = [env.COUNTERSIGN_API_TOKEN, env.COUNTERSIGN_METRICS_TOKEN];
  return [env.WEBHOOK_SECRET, env.PRIVATE_KEY, ...tokens, ...addresses, ...headers].filter(
    (value) => value !== undefined,
  );
}

function readApp(read: Read): AppCredentials | undefined {
  const id = readInteger(read, "APP_ID", 1, Number.MAX_SAFE_INTEGER);
  const privateKey = readPrivateKey(read);
  if (id === undefined && privateKey === undefined) return undefined;
  if (id === undefined) throw new SettingsError("Set APP_ID to the number on the App's settings page.");
  if (privateKey === undefined) {
    throw new SettingsError("Set PRIVATE_KEY to the App's private key, or PRIVATE_KEY_PATH to its .pem file.");
  }
  const webhookSecret = read("WEBHOOK_SECRET");
  if (webhookSecret === undefined) {
    throw new SettingsError("Set WEBHOOK_SECRET to the App's webhook secret. Without one, anyone can forge a command.");
  }
  return { id, privateKey, webhookSecret };
}

function readPrivateKey(read: Read): string | undefined {
  const inline = read("PRIVATE_KEY");
  if (inline) return toPem(inline, "PRIVATE_KEY");
  const path = read("PRIVATE_KEY_PATH");
  if (!path) return undefined;
  let text: string;
  try {
    text = readFileSync(path, "utf8");
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new SettingsError(`PRIVATE_KEY_PATH names no readable file (${code}). Set it to the path of the .pem file.`);
  }
  return toPem(text, "PRIVATE_KEY_PATH");
}

/** Takes a key in the forms that survive an environment: base64, quoted, or with `\n` or spaces for line breaks. */
function toPem(text: string, name: string): string {
  const armoured = text.includes("-----BEGIN") ? text : Buffer.from(text, "base64").toString();
  const [, begin, body = "", end] = armoured.split("-----");
  const lines = body.split(/\\[rn]|\s/).filter(Boolean);
  try {
    const key = createPrivateKey([`-----${begin}-----`, ...lines, `-----${end}-----`].join("\n"));
    if (key.asymmetricKeyType !== "rsa") throw new Error("GitHub's keys are RSA keys");
    return key.export({ type: "pkcs8", format: "pem" }).toString();
  } catch (cause) {
    throw new SettingsError(`${name} holds no RSA private key. Use the whole .pem file from the App's settings page.`, {
      cause,
    });
  }
}

function readServers(read: Read): Settings["servers"] {
  const database = readUrl(read, "DATABASE_URL", ["postgres", "postgresql"]);
  const redis = readUrl(read, "REDIS_URL", ["redis", "rediss"]);
  if (database && redis) return { database, redis };
  if (!database && !redis) return undefined;
  const [set, missing] = database ? ["DATABASE_URL", "REDIS_URL"] : ["REDIS_URL", "DATABASE_URL"];
  throw new SettingsError(`${set} is set without ${missing}. Set both, or neither to use the embedded database.`);
}

function readCollector(read: Read): Collector | undefined {
  if (read("OTEL_SDK_DISABLED")?.toLowerCase() === "true") return undefined;
  const exporter = readChoice(read, "OTEL_TRACES_EXPORTER", ["otlp", "none"]);
  if (exporter === "none") return undefined;
  const whole = readUrl(read, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", ["https", "http"]);
  const base = whole ? undefined : readUrl(read, "OTEL_EXPORTER_OTLP_ENDPOINT", ["https", "http"]);
  if (!whole && !base && !exporter) return undefined;
  const protocols = ["http/protobuf", "http/json"] as const;
  return {
    url: whole ?? `${(base ?? "http://localhost:4318").replace(/\/$/, "")}/v1/traces`,
    protocol:
      readChoice(read, "OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", protocols) ??
      readChoice(read, "OTEL_EXPORTER_OTLP_PROTOCOL", protocols) ??
      "http/protobuf",
  };
}

function readPublicUrl(read: Read): string | undefined {
  const text = readUrl(read, "COUNTERSIGN_PUBLIC_URL", ["https", "http"]);
  if (text === undefined) return undefined;
  const { href, origin, pathname } = new URL(text);
  if (href === origin + pathname) return href.replace(/\/+$/, "");
  throw new SettingsError("Set COUNTERSIGN_PUBLIC_URL to an address without a password, query or fragment.");
}

function readInteger(read: Read, name: string, least: number, most: number): number | undefined {
  const text = read(name);
  if (text === undefined) return undefined;
  const value = Number(text);
  if (/^\d+$/.test(text) && value >= least && value <= most) return value;
  const range = most === Number.MAX_SAFE_INTEGER ? "" : ` from ${least} to ${most}`;
  throw new SettingsError(`Set ${name} to a whole number${range}.`);
}

function readUrl(read: Read, name: string, schemes: readonly string[]): string | undefined {
  const text = read(name);
  if (text === undefined) return undefined;
  const url = URL.parse(text);
  if (url && schemes.includes(url.protocol.slice(0, -1))) return text;
  if (schemes.some((scheme) => text.toLowerCase().startsWith(`${scheme}://`))) {
    throw new SettingsError(
      `Set ${name} to an address with a host name, and percent-encode any #, / or ? in its password, as %23, %2F or %3F.`,
    );
  }
  const unquoted = /^["'“‘]/.test(text) ? ", without quotation marks" : "";
  throw new SettingsError(`Set ${name} to an address that begins with ${schemes[0]}://${unquoted}.`);
}

function readChoice<Choice extends string>(read: Read, name: string, choices: readonly Choice[]): Choice | undefined {
  const text = read(name)?.toLowerCase();
  const choice = choices.find((candidate) => candidate === text);
  if (text !== undefined && !choice) throw new SettingsError(`Set ${name} to one of ${choices.join(", ")}.`);
  return choice;
}
