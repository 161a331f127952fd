// Configuration must not carry a secret into the sandbox, where the model could read it and repeat it.
import type { Located } from "./formats/located.ts";
import { type Problem, quote } from "./problems.ts";
import { referencesIn, type Sources } from "./references.ts";

/** The keys whose values reach programs in the sandbox. */
const SANDBOX_KEYS = ["setup", "start", "verify", "variables", "services", "packages", "lsp", "formatter"];

const CREDENTIAL_NAME =
  /(?:token|secret|pass(?:word|wd|phrase)?|credentials?|(?:_|api)key|(?:^|_)(?:auth|pat))$|secret_/i;
const CREDENTIAL_VALUE = /:\/\/[^\s/@]*:[^\s/@]+@|PRIVATE KEY-----/;

/**
 * Of the variables that the operator lists under `env`, those that repositories may read. A credential is not among
 * them: one that is named like one, holds a password or a private key, or is among those `inUse`.
 */
export function sharedVariables(
  names: readonly string[],
  env: Sources["variables"],
  inUse: readonly string[],
): Sources["variables"] {
  const isSecret = (name: string, value = ""): boolean =>
    CREDENTIAL_NAME.test(name) || CREDENTIAL_VALUE.test(value) || inUse.includes(value.trim());
  return Object.fromEntries(names.filter((name) => !isSecret(name, env[name])).map((name) => [name, env[name]]));
}

/** What the operator's file, as written, would put in the sandbox, apart from the `shared` variables. */
export function sandboxedSecrets(file: string, written: Located, shared: readonly string[]): Problem[] {
  const problems = (key: string, node: Located): Problem[] => {
    const children = [...node.children.values()].filter((child) => referencesIn(child).length > 0);
    if (children.length > 0) return children.flatMap((child) => problems(key, child));
    return unshared(node, shared).map((reference) => ({
      file,
      line: node.line,
      message:
        `${key} reaches the sandbox, so it cannot hold ${quote(reference)}. Put a registry's credential under ` +
        "registries, and the worker adds it. If the value is no secret, write it out or list the variable under env.",
    }));
  };
  return [...written.children].flatMap(([key, node]) => (SANDBOX_KEYS.includes(key) ? problems(key, node) : []));
}

/** The references below `node` that give a secret. */
export function unshared(node: Located, shared: readonly string[]): string[] {
  return referencesIn(node)
    .filter(([, kind, variable = ""]) => kind === "file" || !shared.includes(variable.trim()))
    .map(([reference]) => reference);
}
