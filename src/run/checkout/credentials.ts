// Finds the credentials that lie in a person's checkout, and says what a sandbox is shown in their place.
import { join, posix } from "node:path";
import { SOURCE_EXTENSIONS, TEMPLATE_WORDS } from "../../permission/defaults.ts";
import { createRedactor } from "../../transcript/redact.ts";
import { readable, statAt, textAt } from "./files.ts";
import { readGit } from "./git.ts";
import { gitFiles, realPathIn, repositoryOf, type Scan } from "./scan.ts";

const MAX_SEARCHED_BYTES = 256 * 2 ** 10;
const MAX_GIT_FILE_BYTES = 16 * 2 ** 20;
const HIDDEN =
  "# This file holds credentials, and is hidden. To use it, read it with the read tool, which asks first.\n";

const TEMPLATE = new RegExp(`(?:^|[._-])(?:${TEMPLATE_WORDS.join("|")})(?:[._-]|$)`, "i");
const SOURCE = new RegExp(`\\.(?:${SOURCE_EXTENSIONS.join("|")})$`, "i");
const DATA = String.raw`(?:\.(?:json|ya?ml|toml|ini|xml|properties|txt|csv|cfg|conf))?$`;
const CREDENTIAL_NAME = new RegExp(
  [
    String.raw`\.env(?:$|[._-])|^\.(?:envrc|dev\.vars|flaskenv|netrc|pgpass|git-credentials|htpasswd|pypirc|s3cfg|vault[-_]?pass)`,
    String.raw`^id_(?:rsa|dsa|ecdsa|ed25519)(?!.*\.pub$)|^(?:master|production|staging|development)\.key$|^auth\.json$`,
    String.raw`\.(?:p12|pfx|p8|jks|keystore|ppk|kdbx|tfvars(?:\.json)?|tfstate(?:\.backup)?)$`,
    String.raw`(?:^|[._-])(?:credentials?|secrets?|service[-_]?account(?:[-_]?key)?|kubeconfig)(?:\.(?:local|dev|prod))?${DATA}`,
    String.raw`^client_secret.*\.json$`,
  ].join("|"),
  "i",
);
/** These say less, and so count only for a file that git ignores. */
const IGNORED_NAME = /\.key$|(?:^|[._-])(?:token|password|api[-_]?key)s?(?:\.txt)?$/i;
const CREDENTIAL_FOLDER = /(?:^|\/)(?:\.aws|\.ssh|\.kube|\.gnupg|\.?secrets?|\.?credentials)\//;
const SETTINGS_NAME =
  /^\.|(?:^|[._-])(?:config|conf|secrets?|credentials?|local|dev|development|production|database|compose)[._-]|settings|\.(?:properties|ini|conf|cnf|cfg)$/i;
/** Programs write these, which they could not do to a stand-in. */
const OUTPUT = /\.(?:log(?:\.\d+)?|map|tsbuildinfo)$/;
const ENV_FILE = /\.env(?:$|[._-])[^/]*$/;
const NOT_SETTINGS_OF_GIT =
  /\/(?:objects|lfs|rr-cache|index|packed-refs|(?<!\/logs\/)refs|sharedindex\.\w+)$|\.sample$/;

/** Over HTTP a user's name alone is often a token. With SSH it is `git`. */
const USER_IN_URL = /(?<=\bhttps?:\/\/)[^\s/"']{1,2000}@|(?<=:\/\/)[^\s/:"']{0,200}:[^\s/"']{1,2000}@/g;
const SECRET_KEY = `(?:pass(?:word|wd|phrase)?|secret|token|(?:api|access|private|secret)[-_]?key|secret_key_base|_auth)`;
/** The key, then its value: in quotes, or else up to the line's end unless it refers to something. */
const SECRET_VALUE = new RegExp(
  String.raw`(${SECRET_KEY}["']?[ \t]{0,40}(?:=>|[:=]|(?<=["']),)[ \t]{0,40})(?:(["'])(?![$<{%])[^"'\n]{1,4000}\2|(?![$<{%[|>"'=]|(?:true|false|null)\b)[^\s(),;]{1,4000}(?=[ \t]{0,40}(?:#.*)?\r?$))`,
  "gim",
);
const GIT_SECRET =
  /^([ \t]*(?:\[[^\n]*\][ \t]*)?)(?:extraheader|helper(?=[^\n]*password=)|[\w-]*(?:pass|password|token|secret|apikey))[ \t]*=(?:\\\r?\n|[^\n])*/gim;

const shapes = createRedactor([]);

/** What a sandbox may see of a file that git does not track, unless that is all of it. */
export function standInFor(path: string, ignored: boolean, read: () => string): string | undefined {
  const name = posix.basename(path);
  if (TEMPLATE.test(name)) return undefined;
  const isSource = SOURCE.test(name) && !(ignored && /^\.env\.[cm]?js$/.test(name));
  if (!isSource && CREDENTIAL_NAME.test(name)) return HIDDEN;
  if (!ignored || OUTPUT.test(name)) return undefined;
  if (!isSource && (IGNORED_NAME.test(name) || CREDENTIAL_FOLDER.test(path))) return HIDDEN;
  const isSettings = SETTINGS_NAME.test(name);
  if (isSource && !isSettings) return undefined;
  const text = read();
  if (text.includes("\0")) return undefined;
  // In code, a value without quotes is an expression.
  const blank = (all: string, key: string, quote = ""): string =>
    isSource && !quote ? all : `${key}${quote}redacted${quote}`;
  // Code that is named after credentials is about them. It loses only what is surely one.
  const hasValues = isSettings && !(isSource && /secret|credential/i.test(name));
  const plain = hasValues ? text.replace(USER_IN_URL, "").replace(SECRET_VALUE, blank) : text;
  const shown = shapes.text(plain);
  return shown === text ? undefined : shown;
}

/** A file of a git directory without its credentials. Git can still read it. */
export function withoutGitCredentials(path: string, text: string): string {
  const isHistory = /\/logs\/|MSG$/.test(path);
  return shapes.text((isHistory ? text : text.replace(GIT_SECRET, "$1")).replace(USER_IN_URL, ""));
}

/** The content of each file's stand-in, in Latin-1. `searched` says which files may be opened to find out. */
export async function findCredentials(
  scan: Scan,
  ignored: ReadonlySet<string>,
  searched: (path: string) => boolean,
): Promise<Map<string, string>> {
  const { root, found, tracked, gitPaths } = scan;
  const standIns = new Map<string, string>();
  const projectFolders = new Set([".", ...Array.from(tracked.keys(), (path) => posix.dirname(path))]);
  for (const [path, stats] of found) {
    if (stats.isDirectory() || stats.size === 0) continue;
    // In a folder where nothing is tracked, it is a compiler's.
    if (/\.(?:[cm]?js|d\.ts)$/.test(path) && !projectFolders.has(posix.dirname(path))) continue;
    if (tracked.has(path) && !ENV_FILE.test(path)) continue;
    const read = (): string =>
      stats.isFile() && stats.size <= MAX_SEARCHED_BYTES && searched(path) ? textAt(root, path) : "";
    // Outside a repository nothing says which files are private.
    const isPrivate = !tracked.has(path) && (ignored.has(path) || repositoryOf(scan, path) === undefined);
    const standIn = standInFor(path, isPrivate, read);
    if (standIn === undefined) continue;
    const real = stats.isFile() ? path : realPathIn(root, join(root, readable(path)));
    if (!real || !statAt(root, real)?.isFile() || (real !== path && TEMPLATE.test(posix.basename(real)))) continue;
    const shown = tracked.has(real) ? await committed(scan, real) : standIn;
    if (shown !== undefined) standIns.set(real, shown);
  }

  for (const [path, stats] of [...gitPaths].flatMap((gitDir) => gitFiles(root, gitDir, NOT_SETTINGS_OF_GIT))) {
    const text = stats.isFile() && stats.size <= MAX_GIT_FILE_BYTES ? textAt(root, path) : "";
    const shown = text.includes("\0") ? text : withoutGitCredentials(path, text);
    if (shown !== text) standIns.set(path, shown);
  }
  return standIns;
}

/** Git shows a tracked file to anyone, but not what a person has typed into their own copy. */
async function committed(scan: Scan, path: string): Promise<string | undefined> {
  const blob = await readGit(scan.root, repositoryOf(scan, path) ?? "", [
    "cat-file",
    "blob",
    scan.tracked.get(path) ?? "",
  ]);
  const text = blob?.toString("latin1") ?? HIDDEN;
  return text.replaceAll("\r", "") === textAt(scan.root, path).replaceAll("\r", "") ? undefined : text;
}
