import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { chmod, mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { HostClient } from "../client.ts";
import { openWeb } from "../egress/web.ts";
import type { Launch } from "../host-process.ts";
import type { Engine, SandboxSpec } from "../sandbox.ts";
import { dataFolder, INSIDE } from "./layout.ts";
import { laterMounts } from "./mounts.ts";
import { accounts, handOver, NOBODY, takeBack, type User, userName, workerIsRoot } from "./ownership.ts";
import { baseEnvironment, hostPrograms, nodeLibraries } from "./programs.ts";
import { resourcesOf } from "./resources.ts";
import { workerToolchains } from "./toolchains.ts";

const PROGRAM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
const SYSTEM_PATH = ["/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
const TEMPORARY = ["/tmp", "/var/tmp", "/dev/shm"];

/** Inside the program folders, but where people install a service together with its keys. */
const HIDDEN = ["/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/local/var"];

/** The rest of /etc is the machine's own business, and some of it is secret. */
const FROM_ETC = [
  "alternatives",
  "debian_version",
  "fonts",
  "ld.so.cache",
  "localtime",
  "maven/logging",
  "maven/m2.conf",
  "mime.types",
  "os-release",
  "pki/ca-trust/extracted",
  "pki/tls/certs",
  "protocols",
  "services",
  "ssl/certs",
  "ssl/openssl.cnf",
].map((name) => `/etc/${name}`);

/** Namespaces around the worker's own system, which starts in milliseconds and needs no image. */
export function bwrapEngine(env: NodeJS.ProcessEnv): Engine {
  return {
    name: "bwrap",
    start: (spec) => new HostClient("bwrap", INSIDE.root, launch(spec, env), { egress: spec.egress, env }),
    web: (listed) => openWeb({ env, private: listed }),
    identify: async () => systemId(env),
  };
}

/** Ubuntu, from 24.04, gives no rights in a new user namespace to a program without a profile. */
export async function appArmorAdvice(
  problem: string,
  setting = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns",
): Promise<string> {
  const isRestricted = (await readFile(setting, "utf8").catch(() => "")).trim() === "1";
  if (!isRestricted || !/bwrap: .*(?:Permission denied|Operation not permitted|No permissions)/.test(problem))
    return "";
  return [
    "\nAppArmor stops bubblewrap from using user namespaces here. Allow that with a profile:",
    "echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap",
    "sudo apparmor_parser --replace /etc/apparmor.d/bwrap",
  ].join("\n");
}

/** Installing or upgrading a program changes its folder's time, and a library that of the loader's cache. */
function systemId(env: NodeJS.ProcessEnv): string {
  const { path, files } = workerToolchains(env);
  const paths = [...SYSTEM_PATH, "/etc/ld.so.cache", ...files];
  const times = paths.map((path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs);
  return [process.execPath, process.version, process.arch, ...path, ...times].join(" ");
}

async function launch(spec: SandboxSpec, env: NodeJS.ProcessEnv): Promise<Launch> {
  const [{ bundle, ripgrep }, user, node] = await Promise.all([hostPrograms(), handOver(spec), nodeMounts()]);
  const { root, home, scratch, runtime } = INSIDE;
  const toolchains = workerToolchains(env);
  const ownNode = dirname(process.execPath);
  const added = [ownNode, ...toolchains.path].filter((folder) => !SYSTEM_PATH.includes(folder));
  const seenAs = { uid: user.uid || NOBODY, gid: user.uid && workerIsRoot() ? user.gid : user.gid || NOBODY };
  const inside = {
    ...baseEnvironment(home, userName(seenAs), spec),
    ...toolchains.variables,
    PATH: [...new Set([...added, ownNode, ...SYSTEM_PATH])].join(":"),
  };
  const { flags, wrapper } = becomeUser(user, seenAs);
  // The machine's own files name its users and its neighbours. The tool host writes these.
  const etc = Object.entries({ ...accounts(seenAs), hosts: "127.0.0.1 localhost\n::1 localhost\n" });
  // Debian's Java keeps its settings here. Only `management` is a place for passwords.
  const java = readdirSync("/etc").flatMap((name) => (/^java(?:-\d+-openjdk)?$/.test(name) ? `/etc/${name}` : []));
  const temporary = await makeTemporary(spec, env);
  const args = [
    ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"],
    ["--hostname", "localhost", "--die-with-parent", "--new-session", "--cap-drop", "ALL", ...flags],
    ["--clearenv", ...Object.entries(inside).flatMap((pair) => ["--setenv", ...pair])],
    ["--proc", "/proc", "--dev", "/dev"],
    TEMPORARY.flatMap((path) => [...parents(path), "--bind", join(temporary, path), path]),
    PROGRAM_FOLDERS.filter((path) => existsSync(path)).flatMap(mirror),
    [...FROM_ETC.filter((path) => existsSync(path)), ...java].flatMap((path) => readOnly(path)),
    [...HIDDEN, ...toolchains.hidden, ...java.map((folder) => `${folder}/management`)]
      .flatMap((path) => (existsSync(path) ? realpathSync(path) : []))
      .filter((path) => isSystem(path) || java.includes(dirname(path)))
      .flatMap((path) => ["--tmpfs", path]),
    etc.flatMap(([name]) => ["--symlink", `${home}/.${name}`, `/etc/${name}`]),
    toolchains.files.filter((path) => !isSystem(path)).flatMap((path) => readOnly(path)),
    node
      .filter(([path]) => !toolchains.files.some((folder) => path.startsWith(`${folder}/`)))
      .flatMap(([, how]) => how),
    readOnly(bundle, `${runtime}/host.cjs`),
    readOnly(ripgrep, `${runtime}/rg`),
    [spec.readOnly ? "--ro-bind" : "--bind", resolve(spec.workspace), root, "--chdir", root],
    laterMounts(spec).flatMap(({ source, target, writable }) =>
      writable ? ["--bind", source, target] : readOnly(source, target),
    ),
    ["--remount-ro", "/"],
    ["--", ...wrapper, process.execPath, `${runtime}/host.cjs`],
  ];
  return {
    command: ["bwrap", ...args.flat()],
    // bwrap stays in the sandbox as process 1, where its own environment could be read.
    env: { PATH: env.PATH },
    settings: {
      root,
      home,
      scratch,
      ripgrep: [`${runtime}/rg`],
      files: Object.fromEntries(etc.map(([name, text]) => [`.${name}`, text])),
      variables: spec.variables,
      limits: { ...resourcesOf(spec), folders: [root, ...TEMPORARY], ownProcesses: true, keepsFiles: spec.inPlace },
      lifetimeMs: spec.lifetimeMs,
    },
    async cleanUp() {
      await Promise.all([takeBack(spec), takeBack({ workspace: temporary })]);
      await rm(temporary, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

/**
 * The home and the temporary files are on disk, since a tmpfs would hold a project's caches in the machine's memory.
 * Beside a run's workspace, they are swept with it if the worker dies.
 */
async function makeTemporary({ workspace, inPlace }: SandboxSpec, env: NodeJS.ProcessEnv): Promise<string> {
  const parent = inPlace ? resolve(dataFolder(env), "sandboxes") : dirname(resolve(workspace));
  await mkdir(parent, { recursive: true });
  const folder = await mkdtemp(join(parent, "countersign-temporary-"));
  for (const path of TEMPORARY) {
    await mkdir(join(folder, path), { recursive: true });
    await chmod(join(folder, path), 0o1777);
  }
  return folder;
}

/** A user namespace only renames the caller, so root really changes user, unless the files are root's. */
function becomeUser({ uid, gid }: User, seenAs: User): { flags: string[]; wrapper: string[] } {
  if (!workerIsRoot() || uid === 0) {
    return { flags: ["--unshare-user", "--uid", `${seenAs.uid}`, "--gid", `${seenAs.gid}`], wrapper: [] };
  }
  return {
    flags: ["SETUID", "SETGID", "SETPCAP", "DAC_READ_SEARCH"].flatMap((name) => ["--cap-add", `CAP_${name}`]),
    wrapper: [
      "setpriv",
      `--reuid=${uid}`,
      `--regid=${gid}`,
      "--clear-groups",
      "--inh-caps=-all",
      "--bounding-set=-all",
    ],
  };
}

/** A Node outside the system's folders comes with npm and its libraries, but not with whatever lies beside it. */
async function nodeMounts(): Promise<[path: string, args: string[]][]> {
  if (isSystem(process.execPath)) return [];
  const libraries = await nodeLibraries();
  const files = [process.execPath, ...libraries.map((path) => resolve(path))].filter((path) => !isSystem(path));
  const beside = [
    "../lib/node_modules/npm",
    "../lib/node_modules/corepack",
    "../include/node",
    "npm",
    "npx",
    "corepack",
  ]
    .map((name) => resolve(dirname(process.execPath), name))
    .filter((path) => existsSync(path));
  return [...files, ...beside].map((path) => [path, files.includes(path) ? readOnly(path) : mirror(path)]);
}

function isSystem(path: string): boolean {
  return PROGRAM_FOLDERS.some((folder) => path.startsWith(`${folder}/`));
}

function mirror(path: string): string[] {
  return lstatSync(path).isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : readOnly(path);
}

function readOnly(source: string, target = source): string[] {
  return [...parents(target), "--ro-bind", source, target];
}

/** Folders that bwrap makes on the way to a mount would be closed to every user but its caller. */
function parents(path: string): string[] {
  return dirname(path) === "/" ? [] : ["--dir", dirname(path)];
}
