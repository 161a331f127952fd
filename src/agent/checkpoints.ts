import { isAbsolute } from "node:path";
import { type Sandbox, SandboxError } from "../sandbox/sandbox.ts";
import type { Run, Unsaved } from "../session/run.ts";
import type { Session } from "../session/session.ts";

const SWITCHED_OFF = "The changes of each step are not recorded.";

/** Keeps the workspace's state with the journal, so that another sandbox can take over from it. */
export class Checkpoints {
  readonly #session: Session;
  readonly #run: Run;
  readonly #sandbox: Sandbox;
  readonly #commit: string | undefined;
  #saving: Promise<void> = Promise.resolve();
  /** The last snapshot that this sandbox took, and whether it looked at every file. */
  #last: { readonly tree: string; readonly full: boolean } | undefined;
  #off = false;

  /**
   * `commit` is what the workspace was checked out at. A person's own checkout has none: it outlives the sandbox, so
   * only its patches are kept, and the run can do without those.
   */
  constructor(parts: { session: Session; run: Run; sandbox: Sandbox; commit: string | undefined }) {
    this.#session = parts.session;
    this.#run = parts.run;
    this.#sandbox = parts.sandbox;
    this.#commit = parts.commit;
  }

  /**
   * Starts a checkpoint, which goes on beside the next model call. A failure surfaces in `saved`.
   * After calls that name the files they wrote, it looks at those alone and would miss what a background process did,
   * so the last one before publishing or parking must be `full`.
   */
  take({ full = false } = {}): void {
    this.#saving = this.#saving.then(() => this.#save(full)).catch((error) => this.#giveUp(error));
    this.#saving.catch(() => {});
  }

  saved(): Promise<void> {
    return this.#saving;
  }

  /** Brings a fresh workspace to the run's last checkpoint. */
  async restore(): Promise<void> {
    const last = this.#run.checkpoints.at(-1);
    if (!last || !this.#commit) return;
    const packs = (await loadPacks(this.#session, this.#run)).map((pack) => Buffer.from(pack).toString("base64"));
    await this.#sandbox.call("snapshot.restore", { tree: last.tree, packs });
  }

  async #save(full: boolean): Promise<void> {
    if (this.#off) return;
    const covered = this.#run.unsaved.filter(({ finished }) => finished);
    if (this.#last && covered.length === 0 && (this.#last.full || !full)) return;

    const after = this.#session.position;
    const since = this.#commit && (this.#run.checkpoints.at(-1)?.tree ?? this.#commit);
    const paths = this.#last && !full ? writtenBy(covered) : undefined;
    const taken = await this.#sandbox.call("snapshot.take", {
      paths,
      packSince: since,
      patchSince: this.#last?.tree,
      repositoryOnly: !this.#commit,
    });
    const { tree } = taken;
    this.#last = { tree, full: !paths };

    // A look at every file also finds what the calls still under way have done so far.
    const calls = (paths ? covered : this.#run.unsaved).map(({ child, call }) => ({ child, call }));
    const pack = `${since}-${tree}.pack`;
    if (taken.pack) await this.#session.journal.putBlob(pack, Buffer.from(taken.pack, "base64"));
    const patch = taken.patch && { calls, ...taken.patch };
    await this.#session.record({ type: "checkpoint", after, tree, pack: taken.pack && pack, patch });
  }

  async #giveUp(error: Error): Promise<void> {
    if (this.#commit || error instanceof SandboxError) throw error;
    this.#off = true;
    if (this.#run.all("notice").some(({ text }) => text.startsWith(SWITCHED_OFF))) return;
    await this.#session.record({ type: "notice", text: `${SWITCHED_OFF} ${error.message}` });
  }
}

/** The files that the calls wrote, if each names them in `metadata.written` and all lie in the workspace. */
function writtenBy(calls: readonly Unsaved[]): string[] | undefined {
  const paths: unknown[] = calls.flatMap(({ finished }) => finished?.metadata?.written);
  const known = paths.every((path): path is string => typeof path === "string" && !isAbsolute(path));
  return known && paths.length > 0 ? [...new Set(paths)] : undefined;
}

/** The objects of all of a run's checkpoints, oldest first. */
export function loadPacks(session: Session, run: Run): Promise<Uint8Array[]> {
  const names = new Set(run.checkpoints.flatMap(({ pack }) => pack ?? []));
  return Promise.all([...names].map((name) => session.journal.getBlob(name)));
}
