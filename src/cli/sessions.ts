import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { stateFolder } from "../session/state-folder.ts";
import { UsageError } from "./exit.ts";

/** Outside the checkout, where the agent can neither read nor rewrite its own record. */
export function sessionsFolder(env: NodeJS.ProcessEnv): string {
  return join(stateFolder(env), "sessions");
}

export function sessionFolder(id: string, env: NodeJS.ProcessEnv): string {
  if (!/^\w[\w.-]{0,99}$/.test(id))
    throw new UsageError("A --session id is made of letters, digits, `.`, `_` and `-`.");
  return join(sessionsFolder(env), id);
}

export function newSessionId(): string {
  return randomBytes(6).toString("hex");
}
