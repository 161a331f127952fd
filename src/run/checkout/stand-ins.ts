import { chmodSync, chownSync, mkdirSync, readFileSync, type Stats, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SandboxError } from "../../sandbox/sandbox.ts";
import { attempt, fileAt, readable, statAt } from "./files.ts";

interface StandIn {
  readonly path: string;
  /** The file that is mounted in its place. */
  readonly file: string;
  /** The real file, as it was then. */
  readonly stats: Stats;
  /** Set once it is approved: what both files held when they last agreed. */
  agreed?: Buffer;
}

/**
 * The files that a sandbox has in place of a checkout's credentials. A running sandbox's mounts cannot be changed, so
 * an approval fills the stand-in with the real content, and from then on each file follows the other.
 */
export class StandIns {
  readonly all: readonly StandIn[];
  readonly #root: string;

  constructor(root: string, folder: string, contents: ReadonlyMap<string, string>) {
    this.#root = root;
    mkdirSync(folder, { recursive: true, mode: 0o700 });
    this.all = [...contents].flatMap(([path, content], index) => {
      const stats = statAt(root, path);
      if (!stats) return [];
      const file = join(folder, String(index));
      writeFileSync(file, content, { encoding: "latin1", mode: stats.mode & 0o555 });
      if (process.getuid?.() === 0) chownSync(file, stats.uid, stats.gid);
      return { path, file, stats };
    });
  }

  /** It throws if a credential may have come into sight unapproved. */
  update(isApproved: (path: string) => boolean): void {
    for (const standIn of this.all) {
      if (standIn.agreed || isApproved(readable(standIn.path))) this.#follow(standIn);
      else this.#requireCovered(standIn);
    }
  }

  #follow(standIn: StandIn): void {
    const { path, file, stats, agreed } = standIn;
    // Once the real file is replaced there is no mount, and the sandbox may have put a link there.
    if (!isSameFile(statAt(this.#root, path), stats)) return;
    const real = attempt(() => readFileSync(fileAt(this.#root, path)));
    if (!real) return;
    if (!agreed?.equals(real)) {
      chmodSync(file, 0o600);
      writeFileSync(file, real);
      chmodSync(file, stats.mode & 0o777);
      standIn.agreed = real;
    } else if (statSync(file).mode & 0o200) {
      standIn.agreed = readFileSync(file);
      if (!standIn.agreed.equals(real)) writeFileSync(fileAt(this.#root, path), standIn.agreed);
    }
  }

  /** Linux drops a mount when the file beneath it is replaced from outside, which is how git and many editors save. */
  #requireCovered({ path, stats }: StandIn): void {
    const now = statAt(this.#root, path);
    if (!now || isSameFile(now, stats)) return;
    throw new SandboxError(
      `${readable(path)} holds credentials and was replaced during the run, so the sandbox could no longer hide it. Ask again to go on.`,
    );
  }
}

/** An inode's number can be given out again. Where a disk keeps no time of birth, Node may give that of the last change. */
function isSameFile(now: Stats | undefined, then: Stats): boolean {
  return (
    now?.ino === then.ino && now.isFile() && (now.birthtimeMs === then.birthtimeMs || now.birthtimeMs === now.ctimeMs)
  );
}
