import { z } from "zod";
import { listOf, matching, oneOf, section } from "./fields.ts";

export const REGISTRY_TYPES = ["npm", "pypi", "go", "cargo", "maven"] as const;
export type RegistryType = (typeof REGISTRY_TYPES)[number];

/** One of the operator's package registries, which the worker serves to sandboxes. */
export interface Registry {
  readonly type: RegistryType;
  /** It ends in a slash, and needs no quoting in any file or command line. */
  readonly url: string;
  readonly token?: string;
  readonly username?: string;
  /** Absent when it stands in for its ecosystem's public registry. */
  readonly scope?: string;
  /** Patterns of `owner/name`, in lower case. */
  readonly repositories?: readonly string[];
}

const MAX_REGISTRIES = 50;

const SCOPES: Record<RegistryType, { readonly pattern: RegExp; readonly fix: string }> = {
  npm: { pattern: /^@[\w.-]+$/, fix: 'Write the scope of its packages, such as "@acme".' },
  pypi: { pattern: /^[a-z0-9][\w.-]*$/i, fix: "Write the first word of its projects' names, such as acme." },
  go: {
    pattern: /^[\w.-]+(?:\/[\w.~-]+)*$/,
    fix: "Write the beginning of its modules' paths, such as git.example.com/acme.",
  },
  cargo: { pattern: /^[a-z_][\w-]*$/i, fix: "Write the name that Cargo.toml gives the registry, such as acme." },
  maven: { pattern: /^[\w-]+(?:\.[\w-]+)*$/, fix: "Write the beginning of its groups' names, such as com.acme." },
};

const URL_FIX = "Write an address that starts with https:// and has no query. A login goes in username and token.";
const PLAIN_URL = /^https?:\/\/[\w.:[\]-]+\/[\w.~+@%/-]*$/;
const REPOSITORIES_FIX = 'Write owner/name, or a list such as ["acme/*"].';

export const repositoryPatterns = listOf(
  matching(/^(?:\*|[\w*-]+\/[\w.*-]+)$/, REPOSITORIES_FIX).toLowerCase(),
  REPOSITORIES_FIX,
  1,
);

const url = z
  .string(URL_FIX)
  .trim()
  .transform((text) => URL.parse(text.replace(/^sparse\+/, ""))?.href.replace(/\/*$/, "/") ?? "")
  .refine((text) => PLAIN_URL.test(text), URL_FIX);

const entry = section(
  {
    type: oneOf(REGISTRY_TYPES),
    url,
    token: matching(/^[ -~]+$/, 'Write it on one line, or refer to it, as in "{env:NPM_TOKEN}".').nullish(),
    username: matching(/^[^\p{Cc}:]+$/u, "Write a user's name, with no colon.").nullish(),
    scope: matching(/\S/, "Write text, in quotes if it starts with @.").nullish(),
    repositories: repositoryPatterns.nullish(),
  },
  'Write a map, such as { type: npm, url: "https://packages.example.com/npm/" }.',
).superRefine(({ type, token, username, scope }, context) => {
  const { pattern, fix } = SCOPES[type];
  if (scope && !pattern.test(scope)) context.addIssue({ code: "custom", path: ["scope"], message: fix });
  if (username && !token) context.addIssue({ code: "custom", path: ["token"], message: "A username needs one." });
});

export const registrySettings = {
  registries: z
    .array(entry, "Write a list, with a dash before each registry.")
    .max(MAX_REGISTRIES, `List at most ${MAX_REGISTRIES}.`)
    .nullish()
    .describe("Operator only. [Package registries](private-dependencies.md) that the worker serves to sandboxes."),
};

export function registriesOf(entries: readonly z.output<typeof entry>[] | null | undefined): Registry[] {
  return (entries ?? []).map(({ type, url, token, username, scope, repositories }) => ({
    type,
    url,
    token: token ?? undefined,
    username: username ?? undefined,
    scope: scope ?? undefined,
    repositories: repositories ?? undefined,
  }));
}
