// Decides what a sandbox sees of a person's checkout, and what it may change.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Files } from "../../config/config.ts";
import { folderFiles } from "../../config/files/folder.ts";
import { covers } from "../../permission/grants.ts";
import type { Need, Policy, Verdict } from "../../permission/rule.ts";
import type { Engine, Mount, Sandbox } from "../../sandbox/sandbox.ts";
import { isApproval } from "../../session/ask.ts";
import type { Session } from "../../session/session.ts";
import { findCredentials } from "./credentials.ts";
import { foldersOf, readable, statAt } from "./files.ts";
import { ignoredAmong, realPathIn, type Scan, scanCheckout } from "./scan.ts";
import { StandIns } from "./stand-ins.ts";
import { tooLarge } from "./too-large.ts";

const BECAUSE = "It holds credentials. Once approved, it is in sight of every command of this run.";

interface Parts {
  readonly root: string;
  /** Where the command keeps its own state, which may lie inside the checkout. */
  readonly data: string;
  readonly sandboxed: boolean;
  /** The primary agent's rules. */
  readonly policy: Policy;
  /** Has the approvals. */
  readonly session?: Pick<Session, "grants" | "run">;
}

export interface Guard {
  readonly scan: Scan;
  /** The files and folders of which no copy is made. */
  readonly unkept: ReadonlySet<string>;
  /** Those of them that the sandbox cannot change. */
  readonly protectedPaths: readonly string[];
  /** Those that it can change, and that no build makes again. */
  readonly exposed: readonly string[];
  /** The credentials that are out of sight. */
  readonly hidden: readonly string[];
  /** The checkout with those out of sight too, for what the worker reads on a sandbox's behalf, as for an image. */
  readonly files: Files;
  /** Asks before a call names one of those. */
  readonly policy: Policy;
  /**
   * An engine whose sandboxes see the checkout in this way. Their calls wait for `ready`.
   * `scratch` is a private folder for the stand-ins, which the caller removes.
   */
  apply(engine: Engine, scratch: string, ready?: Promise<unknown>): Engine;
}

export async function guardCheckout({ root, data, sandboxed, policy, session }: Parts): Promise<Guard> {
  const own = ownFolders(root, data);
  const scan = await scanCheckout(root, own);
  const untracked = [...scan.found].filter(([path, stats]) => !stats.isDirectory() && !scan.tracked.has(path));
  const ignored = await ignoredAmong(
    scan,
    untracked.map(([path]) => path),
  );
  const large = tooLarge(scan, ignored);
  const unkept = new Set([...large.unkept, ...large.rebuilt]);
  // As with every guard, it takes a rule that names the permission and is no catch-all.
  const isWaived = (permission: string, path: string): boolean => {
    const subject = readable(path) + (scan.found.get(path)?.isDirectory() ? "/" : "");
    const { action, rule } = policy.judge({ permission, subject });
    return (
      action === "allow" &&
      rule?.permission === permission &&
      rule.source !== "defaults" &&
      /[^*?./]/.test(rule.pattern)
    );
  };
  const protectedPaths = large.unkept.filter((path) => sandboxed && !isWaived("edit", path));

  const credentials = await findCredentials(scan, ignored, (path) => !isWithin(path, unkept));
  for (const path of credentials.keys()) if (isWaived("read", path)) credentials.delete(path);
  const hidden = new Set(Array.from(credentials.keys(), readable));
  const isApproved = (subject: string): boolean => {
    if (!session || policy.judge({ permission: "read", subject }).action === "deny") return false;
    const approved = [...(session.run?.asks.values() ?? [])].filter(({ answer }) => isApproval(answer));
    return (
      session.grants.some((grant) => covers(grant, { permission: "read", subject })) ||
      approved.some(({ ask }) => ask.items.some((item) => item.subject === subject && isGuarded(item)))
    );
  };
  const isGuarded = ({ permission }: Pick<Need, "permission">): boolean =>
    permission === "read" || (permission === "edit" && sandboxed);

  function apply(engine: Engine, scratch: string, ready?: Promise<unknown>): Engine {
    const standIns = new StandIns(root, scratch, sandboxed ? credentials : new Map());
    const empty = join(scratch, "empty");
    mkdirSync(empty);
    const readOnly = [...scan.gitPaths, ...scan.emptySubmodules, ...protectedPaths];
    const mounts = mountsFor(root, readOnly, [
      ...standIns.all.map(({ path, file }) => ({ path, source: file, writable: true })),
      ...Array.from(own, (path) => ({ path, source: empty, writable: false })),
    ]);
    const update = (): void => standIns.update(isApproved);
    return {
      ...engine,
      start: (spec) =>
        spec.workspace === root ? watched(engine.start({ ...spec, mounts }), ready, update) : engine.start(spec),
    };
  }

  const plain = folderFiles(root);
  async function read(path: string): Promise<Uint8Array | undefined> {
    const standIn = credentials.get(realPathIn(root, join(root, path)) ?? "");
    return standIn === undefined ? plain.read(path) : Buffer.from(standIn, "latin1");
  }

  return {
    files: { ...plain, read },
    scan,
    unkept,
    protectedPaths,
    exposed: large.unkept.filter((path) => !protectedPaths.includes(path)),
    hidden: sandboxed ? [...hidden] : [],
    policy: {
      judge({ permission, subject }): Verdict {
        if (!isGuarded({ permission }) || !hidden.has(subject) || isApproved(subject)) return { action: "allow" };
        return {
          action: "ask",
          rule: { permission, pattern: subject, action: "ask", source: "defaults", because: BECAUSE },
        };
      },
      deniesOutright: () => false,
    },
    apply,
  };
}

/** The command's state, if it lies in the checkout. */
export function ownFolders(root: string, data: string): Set<string> {
  const path = realPathIn(root, data);
  return new Set(path ? [path] : []);
}

export function isWithin(path: string, paths: ReadonlySet<string>): boolean {
  return paths.size > 0 && [path, ...foldersOf(path)].some((each) => paths.has(each));
}

/** The folders on the way to a mount are mounted on themselves. Or one could be moved aside, and made again. */
function mountsFor(root: string, readOnly: readonly string[], others: readonly Mount[]): Mount[] {
  // A mount would follow a link, and the folder that it leads to is listed too.
  const fixed = new Set(readOnly.filter((path) => statAt(root, path)?.isSymbolicLink() === false));
  const inPlace = (path: string, writable: boolean): Mount => ({ path, source: join(root, readable(path)), writable });
  const outermost = [...fixed].filter((path) => !foldersOf(path).some((folder) => fixed.has(folder)));
  const folders = [...outermost, ...others.map(({ path }) => path)].flatMap(foldersOf);
  const mounts = [
    ...folders.filter((path) => !isWithin(path, fixed)).map((path) => inPlace(path, true)),
    ...outermost.map((path) => inPlace(path, false)),
    ...others.map((mount) => ({ ...mount, writable: mount.writable && !isWithin(mount.path, fixed) })),
  ];
  return [...new Map(mounts.map((mount) => [mount.path, { ...mount, path: readable(mount.path) }])).values()].sort(
    (a, b) => a.path.length - b.path.length,
  );
}

/** `update` runs before each call, and again before its result is given out. */
function watched(sandbox: Sandbox, ready: Promise<unknown> | undefined, update: () => void): Sandbox {
  return {
    engine: sandbox.engine,
    root: sandbox.root,
    async call(method, params, options) {
      await ready;
      update();
      return sandbox.call(method, params, options).finally(update);
    },
    disconnect: () => sandbox.disconnect(),
    close: () => sandbox.close(),
  };
}
