import { isAbsolute } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Config } from "../config/config.ts";
import { sendPack, takeSnapshot } from "../sandbox/packs.ts";
import type { Params } from "../sandbox/protocol/methods.ts";
import type { Checkout } from "../sandbox/protocol/snapshots.ts";
import { type Sandbox, SandboxError } from "../sandbox/sandbox.ts";
import type { Omission } from "../session/events.ts";
import { outlast } from "../session/outage.ts";
import type { Run, Unsaved } from "../session/run.ts";
import type { Session } from "../session/session.ts";
import { describeLeftBehind, describeLeftOut, LOST, noteLeftBehind, noteLeftOut, PARTIAL_STATE } from "./omissions.ts";

/** A checkpoint holds this much even where less may be published, so that raising a limit need not cost the work. */
const LEAST_LIMITS = { files: 3000, bytes: 25 * 2 ** 20 };
/** All of a run's packs must fit in the Action's stored state. */
const MAX_STORED_BYTES = 60 * 2 ** 20;
const LEAST_ROOM_BYTES = 2 * 2 ** 20;
const NOT_SAVED = "These could not be saved, and were dropped when the run moved to a new sandbox:";
const SWITCHED_OFF = "The changes of each step are not recorded.";

interface Parts {
  readonly session: Session;
  readonly run: Run;
  readonly sandbox: Sandbox;
  /**
   * What the workspace was checked out at. A person's own checkout has none: it outlives the sandbox, so only its
   * patches are kept, and the run can do without those.
   */
  readonly commit: string | undefined;
  readonly limits?: Pick<Config["publish"], "maxFiles" | "maxBytes">;
  /** Ends the wait for room on a full disk. */
  readonly signal?: AbortSignal;
}

/** Keeps the workspace's state with the journal, so that another sandbox can take over from it. */
export class Checkpoints {
  readonly #session: Session;
  readonly #run: Run;
  readonly #sandbox: Sandbox;
  readonly #commit: string | undefined;
  readonly #checkout: Checkout | undefined;
  readonly #signal: AbortSignal | undefined;
  #saving: Promise<void> = Promise.resolve();
  /** The last snapshot that this sandbox took, and whether it was `full`. */
  #last: { readonly tree: string; readonly full: boolean } | undefined;
  #off = false;
  /** What went with the sandbox before this one. The change lacks it until the model has had its turn to act. */
  #lost: Omission[] = [];
  /** The paths that the model knows to be left out. */
  #told = new Set<string>();
  #partialState: "untold" | "told" | undefined;

  constructor({ session, run, sandbox, commit, limits, signal }: Parts) {
    this.#signal = signal;
    this.#session = session;
    this.#run = run;
    this.#sandbox = sandbox;
    this.#commit = commit;
    const files = Math.max(limits?.maxFiles ?? 0, LEAST_LIMITS.files);
    const bytes = Math.max(limits?.maxBytes ?? 0, LEAST_LIMITS.bytes);
    this.#checkout = commit ? { commit, limits: { files, bytes } } : undefined;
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
    const { checkpoints, leftOut } = this.#run;
    const last = checkpoints.at(-1);
    if (!last || !this.#commit) return;
    for (const name of [...packsOf(this.#run), ...checkpoints.flatMap(({ statePack }) => statePack ?? [])]) {
      await sendPack(this.#sandbox, await this.#session.journal.getBlob(name));
    }
    await this.#sandbox.call("snapshot.restore", {
      checkout: this.#checkout,
      tree: last.tree,
      // A merge's checkpoint is made by the worker, and leaves the state as it was.
      state: checkpoints.findLast(({ state, merge }) => state || !merge)?.state,
      packs: [],
    });
    this.#lost = leftOut.map(({ path }) => ({ path, reason: LOST }));
  }

  /** Has checkpoints keep what a call wrote, and gives the notes for its result on whatever of that stays behind. */
  async noteWritten(params: Params["snapshot.written"], signal: AbortSignal): Promise<string[]> {
    if (params.paths.length === 0) return [];
    const { leftBehind } = await this.#sandbox.call("snapshot.written", params, { signal }).catch((error) => {
      if (signal.aborted || error instanceof SandboxError) throw error;
      // The call itself has succeeded, and the next checkpoint will meet whatever is wrong.
      return { leftBehind: [] };
    });
    return noteLeftBehind(leftBehind);
  }

  /** The notes on what the last checkpoint lacks. Each is given once. */
  noteLeftOut(): string[] {
    const news = this.#run.leftOut.filter(({ path }) => !this.#told.has(path));
    this.#told = new Set(this.#run.leftOut.map(({ path }) => path));
    const warns = this.#partialState === "untold";
    if (warns) this.#partialState = "told";
    return [...noteLeftOut(news), ...(warns ? [PARTIAL_STATE] : [])];
  }

  async #save(full: boolean): Promise<void> {
    if (this.#off) return;
    const covered = this.#run.unsaved.filter(({ finished }) => finished);
    if (this.#last && covered.length === 0 && (this.#last.full || !full)) return;

    const after = this.#session.position;
    const since = this.#commit && (this.#run.checkpoints.at(-1)?.tree ?? this.#commit);
    const paths = this.#last && !full ? writtenBy(covered) : undefined;
    const stored = this.#run.checkpoints.reduce((sum, { bytes = 0 }) => sum + bytes, 0);
    const params = {
      checkout: this.#checkout,
      paths,
      packSince: since,
      room: Math.max(MAX_STORED_BYTES - stored, LEAST_ROOM_BYTES),
      submodules: full,
      patchSince: this.#last?.tree,
      repositoryOnly: !this.#commit,
    };
    const taken = await this.#patiently(() => takeSnapshot(this.#sandbox, params));
    const { tree, state } = taken;
    if (taken.partialState) this.#partialState ??= "untold";
    const first = !this.#last;
    this.#last = { tree, full };

    // A look at every file also finds what the calls still under way have done so far.
    const calls = (paths ? covered : this.#run.unsaved).map(({ child, call }) => ({ child, call }));
    let bytes = 0;
    const put = async (name: string, blob: Buffer | undefined): Promise<string | undefined> => {
      if (!blob) return undefined;
      bytes += blob.length;
      await this.#patiently(() => this.#session.journal.putBlob(name, blob));
      return name;
    };
    const pack = await put(`${since}-${tree}.pack`, taken.pack);
    const statePack = await put(`${after}-${state}.state`, taken.statePack);

    const found = taken.leftOut?.map(describeLeftOut) ?? [];
    this.#lost = this.#lost.filter((lost) => !found.some(({ path }) => path === lost.path));
    if (!first && covered.length > 0 && this.#lost.length > 0) {
      const names = this.#lost.splice(0).map(({ path }) => path);
      await this.#session.record({ type: "notice", text: `${NOT_SAVED} ${names.join(", ")}` });
    }
    const leftOut = unlessEmpty([...found, ...this.#lost]);
    const leftBehind = unlessEmpty(taken.leftBehind?.map(describeLeftBehind) ?? []);
    const last = this.#run.checkpoints.at(-1);
    const same = isDeepStrictEqual(
      [tree, state, leftOut, leftBehind],
      [last?.tree, last?.state, last?.leftOut, last?.leftBehind],
    );
    if (same && !first && covered.length === 0) return;
    const patch = taken.patch && { calls, ...taken.patch };
    const stores = { pack, statePack, bytes: bytes || undefined };
    await this.#session.record({ type: "checkpoint", after, tree, state, ...stores, patch, leftOut, leftBehind });
  }

  /** Until it is saved, the work is only in this sandbox, so an outage is waited out here. A person's checkout stays. */
  #patiently<T>(work: () => Promise<T>): Promise<T> {
    return this.#commit ? outlast({ signal: this.#signal }, work) : work();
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

function unlessEmpty<Item>(items: Item[]): Item[] | undefined {
  return items.length > 0 ? items : undefined;
}

/** Names the blobs with the objects of the trees of all of a run's checkpoints, oldest first. */
export function packsOf(run: Run): string[] {
  return [...new Set(run.checkpoints.flatMap(({ pack }) => pack ?? []))];
}
