import { unescape as percentDecode } from "node:querystring";
import type { Layer } from "../config/layer.ts";
import { type Check, type Finding, ok, perform, skip, warn } from "../doctor/check.ts";
import { githubChecks } from "../doctor/github.ts";
import { modelChecks } from "../doctor/model.ts";
import { settingsCheck } from "../doctor/settings.ts";
import { storageChecks } from "../doctor/storage.ts";
import { gitCheck, sandboxChecks } from "../doctor/worker.ts";
import { modelSecrets } from "../model/settings.ts";
import { type ServerRole, serverSecrets } from "../server/settings.ts";
import { createRedactor } from "../transcript/redact.ts";
import { loadEnvFile } from "./env-file.ts";
import { EXIT, UsageError } from "./exit.ts";
import { readOperator } from "./operator.ts";
import { endWithReader, printable } from "./terminal.ts";

const MAX_SECONDS = 3600;
const NAME_WIDTH = 14;

/** `countersign doctor`. It reads the environment and `.env` as `serve` does. */
export async function doctor({ role, timeout }: { role: ServerRole; timeout?: string }): Promise<number> {
  const seconds = timeout === undefined ? undefined : Number(timeout);
  if (seconds !== undefined && !(seconds > 0 && seconds <= MAX_SECONDS)) {
    throw new UsageError(`Set --timeout to a number of seconds above 0, up to ${MAX_SECONDS}.`);
  }
  loadEnvFile(process.env);
  // Checks that were cut short have not passed.
  process.exitCode = EXIT.failed;
  endWithReader();
  const { env } = process;
  let operator: Layer | undefined;
  let failures = 0;

  async function report(...checks: Check[]): Promise<void> {
    for (const check of checks) {
      const findings = await perform(check, seconds);
      const redactor = createRedactor([...secretsOf(env), ...(operator?.secrets ?? [])]);
      for (const finding of findings) await print(redactor.text(lineOf(check.name, finding)));
      if (findings.some(({ status }) => status === "fail")) failures += 1;
    }
  }

  await report(settingsCheck(env), ...githubChecks(env), ...storageChecks(env, role));
  if (role !== "web") {
    await report(gitCheck, {
      name: "configuration",
      ifSilent: "Check that COUNTERSIGN_CONFIG names a file.",
      async run() {
        operator = await readOperator(env);
        return operator.warnings.length > 0 ? operator.warnings.map(warn) : ok("The operator's settings are valid.");
      },
    });
    // A broken file may name another model or image than the defaults, which would then be tried for nothing.
    const blocked = (name: string): Check => ({
      name,
      ifSilent: "",
      run: async () => skip("It needs a valid configuration."),
    });
    await report(
      ...(operator
        ? [...modelChecks(env, operator), ...sandboxChecks(env, operator)]
        : ["model", "engine", "image", "limits"].map(blocked)),
    );
  }
  await print(failures > 0 ? `\n${failures} of the checks failed.` : "\nNo check failed.");
  return failures > 0 ? EXIT.failed : EXIT.finished;
}

function secretsOf(env: NodeJS.ProcessEnv): string[] {
  const passwords = Object.values(env).flatMap((value = "") => {
    const url = URL.parse(value);
    return url ? [url.password, percentDecode(url.password), ...url.searchParams.getAll("password")] : [];
  });
  return [...modelSecrets(env), ...serverSecrets(env), ...passwords];
}

function lineOf(name: string, { status, text }: Finding): string {
  const start = `${(status === "fail" ? "FAIL" : status).padEnd(6)}${name.padEnd(NAME_WIDTH)} `;
  return start + text.replaceAll("\n", `\n${" ".repeat(start.length)}`);
}

/** Resolves once the line is out, since the process is ended without waiting for anything. */
function print(line: string): Promise<unknown> {
  return new Promise((written) => process.stdout.write(`${printable(line)}\n`, written));
}
