// The steps of an image build, inside the container that becomes the image.
import { execFileSync } from "node:child_process";
import {
  chmodSync,
  copyFileSync,
  existsSync,
  lchownSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import type { BuildParams } from "../sandbox/protocol/build.ts";
import { MAX_DELAY_MS } from "../sandbox/protocol/wire.ts";
import type { Handlers } from "./handlers.ts";
import { runProgram } from "./process.ts";
import { egressVariables } from "./variables.ts";

const APT_SETTINGS = "/etc/apt/apt.conf.d/99countersign";
const ARCHIVE = /\.(?:tar|tar\.(?:gz|bz2|xz)|tgz|tbz2|txz)$/;

interface Account {
  readonly uid: number;
  readonly gid: number;
  readonly home: string;
}

export const buildHandlers: Handlers<keyof BuildParams> = {
  async "build.run"({ command, user, cwd, env }, context) {
    const { uid, gid, home } = accountOf(user);
    if (mkdirSync(cwd, { recursive: true })) lchownSync(cwd, uid, gid);
    const { http_proxy: proxy, SSL_CERT_FILE: roots } = egressVariables;
    // apt reads no variable for its roots, and under sudo none for its proxy.
    const forApt = Object.entries({ "http::Proxy": proxy, "https::Proxy": proxy, "https::CAInfo": roots });
    if (existsSync(dirname(APT_SETTINGS))) {
      writeFileSync(
        APT_SETTINGS,
        forApt.map(([key, value]) => (value ? `Acquire::${key} "${value}";\n` : "")).join(""),
      );
    }
    try {
      const program = { command, folder: cwd, env: { HOME: home, ...egressVariables, ...env }, user: { uid, gid } };
      return await runProgram({ ...program, timeoutMs: MAX_DELAY_MS, maxLines: 30, maxBytes: 3000 }, context);
    } finally {
      rmSync(APT_SETTINGS, { force: true });
    }
  },

  async "build.copy"({ root, sources, target, owner, mode, unpack }) {
    const account = owner === undefined ? undefined : accountOf(owner);
    const makeFolder = (path: string): void => {
      if (existsSync(path)) return;
      makeFolder(dirname(path));
      mkdirSync(path);
      if (account) lchownSync(path, account.uid, account.gid);
    };
    /** A folder that is there already keeps its owner and mode, and may be a link to one. */
    const copy = (from: string, to: string): void => {
      const stats = lstatSync(from);
      // Sources are there to be used up, and a toolchain has many files.
      if (sources.length === 1 && !account && !lstatSync(to, { throwIfNoEntry: false }))
        return void renameSync(from, to);
      const merges = stats.isDirectory() && statSync(to, { throwIfNoEntry: false })?.isDirectory();
      if (!merges) {
        rmSync(to, { force: true });
        if (stats.isDirectory()) mkdirSync(to);
        else if (stats.isSymbolicLink()) symlinkSync(readlinkSync(from), to);
        else if (stats.isFile()) copyFileSync(from, to);
        else return;
        lchownSync(to, (account ?? stats).uid, (account ?? stats).gid);
        if (!stats.isSymbolicLink()) chmodSync(to, stats.mode);
        if (!stats.isDirectory()) lutimesSync(to, stats.atime, stats.mtime);
      }
      if (stats.isDirectory()) for (const name of readdirSync(from)) copy(join(from, name), join(to, name));
    };

    for (const source of sources.map((path) => join(root, path))) {
      const isFolder = statSync(source).isDirectory();
      if (unpack && !isFolder && ARCHIVE.test(source)) {
        makeFolder(target);
        execFileSync("tar", ["-xf", source, "-C", target]);
        continue;
      }
      if (mode) execFileSync("chmod", ["-R", "--", mode, source]);
      const intoFolder = target.endsWith("/") || statSync(target, { throwIfNoEntry: false })?.isDirectory();
      const to = !isFolder && intoFolder ? join(target, basename(source)) : target;
      makeFolder(isFolder ? to : dirname(to));
      copy(source, to.replace(/(?<=.)\/+$/, ""));
    }
    return null;
  },
};

function accountOf(written: string): Account {
  const [user = "", group] = written.split(":");
  const [, , uid = user || "0", primary, , home = "/"] = entryOf("/etc/passwd", user || "0");
  const gid = group ? (entryOf("/etc/group", group)[2] ?? group) : (primary ?? uid);
  if (/^\d+$/.test(uid + gid)) return { uid: Number(uid), gid: Number(gid), home };
  throw new Error(`The image has no user or group ${written}.`);
}

function entryOf(file: string, nameOrId: string): string[] {
  const entries = (existsSync(file) ? readFileSync(file, "utf8") : "").split("\n").map((line) => line.split(":"));
  return entries.find(([name, , id]) => name === nameOrId || id === nameOrId) ?? [];
}
