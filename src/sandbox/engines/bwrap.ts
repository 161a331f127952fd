import { existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { HostClient } from "../client.ts";
import { openWeb } from "../egress/web.ts";
import type { Launch } from "../host-process.ts";
import type { Engine, SandboxSpec } from "../sandbox.ts";
import { INSIDE } from "./layout.ts";
import { readOnlyMounts } from "./mounts.ts";
import { handOver, NOBODY, takeBack, type User, workerIsRoot } from "./ownership.ts";
import { baseEnvironment, hostPrograms, nodeLibraries } from "./programs.ts";

const PROGRAM_FOLDERS = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64"];
const SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

/** Inside the program folders, but where people install a service together with its keys. */
const HIDDEN = ["/usr/src", "/usr/local/src", "/usr/local/etc", "/usr/local/var"];

/** The rest of /etc is the machine's own business, and some of it is secret. */
const FROM_ETC = [
  "alternatives",
  "group",
  "ld.so.cache",
  "localtime",
  "os-release",
  "passwd",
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
    identify: async () => systemId(),
  };
}

/** Installing or upgrading a program changes its folder's time, and a library that of the loader's cache. */
function systemId(): string {
  const paths = [...SYSTEM_PATH.split(":"), "/etc/ld.so.cache"];
  const times = paths.map((path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs);
  return [process.execPath, process.version, process.arch, ...times].join(" ");
}

async function launch(spec: SandboxSpec, { PATH }: NodeJS.ProcessEnv): Promise<Launch> {
  const [{ bundle, ripgrep }, user, node] = await Promise.all([hostPrograms(), handOver(spec), nodeMounts()]);
  const { root, home, scratch, runtime } = INSIDE;
  const inside = { ...baseEnvironment(home), PATH: `${dirname(process.execPath)}:${SYSTEM_PATH}` };
  const { flags, wrapper } = becomeUser(user);
  const args = [
    ["--unshare-ipc", "--unshare-pid", "--unshare-net", "--unshare-uts", "--unshare-cgroup-try"],
    ["--hostname", "localhost", "--die-with-parent", "--new-session", "--cap-drop", "ALL", ...flags],
    ["--clearenv", ...Object.entries(inside).flatMap((pair) => ["--setenv", ...pair])],
    ["--proc", "/proc", "--dev", "/dev"],
    ["/tmp", "/var/tmp", "/dev/shm"].flatMap((path) => [...parents(path), "--perms", "1777", "--tmpfs", path]),
    PROGRAM_FOLDERS.filter((path) => existsSync(path)).flatMap(mirror),
    HIDDEN.filter((path) => existsSync(path)).flatMap((path) => ["--tmpfs", realpathSync(path)]),
    FROM_ETC.filter((path) => existsSync(path)).flatMap((path) => readOnly(path)),
    // The machine's own file names its neighbours. This one, which the tool host writes, has only localhost.
    ["--symlink", `${home}/.hosts`, "/etc/hosts"],
    node,
    readOnly(bundle, `${runtime}/host.cjs`),
    readOnly(ripgrep, `${runtime}/rg`),
    [spec.readOnly ? "--ro-bind" : "--bind", resolve(spec.workspace), root, "--chdir", root],
    readOnlyMounts(spec).flatMap(([source, target]) => readOnly(source, target)),
    ["--remount-ro", "/"],
    ["--", ...wrapper, process.execPath, `${runtime}/host.cjs`],
  ];
  return {
    command: ["bwrap", ...args.flat()],
    // bwrap stays in the sandbox as process 1, where its own environment could be read.
    env: { PATH },
    settings: { root, home, scratch, ripgrep: [`${runtime}/rg`], lifetimeMs: spec.lifetimeMs },
    cleanUp: () => takeBack(spec),
  };
}

/** A user namespace only renames the caller, so root really changes user, unless the files are root's. */
function becomeUser({ uid, gid }: User): { flags: string[]; wrapper: string[] } {
  if (!workerIsRoot() || uid === 0) {
    return { flags: ["--unshare-user", "--uid", `${uid || NOBODY}`, "--gid", `${gid || NOBODY}`], wrapper: [] };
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
async function nodeMounts(): Promise<string[]> {
  const isSystem = (path: string): boolean => PROGRAM_FOLDERS.some((folder) => path.startsWith(`${folder}/`));
  if (isSystem(process.execPath)) return [];
  const { libraries } = await nodeLibraries();
  const files = [process.execPath, ...libraries.map((path) => resolve(path))].filter((path) => !isSystem(path));
  const npm = ["../lib/node_modules/npm", "npm", "npx"].map((name) => resolve(dirname(process.execPath), name));
  return [...files.flatMap((path) => readOnly(path)), ...npm.filter((path) => existsSync(path)).flatMap(mirror)];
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
