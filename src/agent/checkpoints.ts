import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Run } from "../session/run.ts";
import type { Session } from "../session/session.ts";

/** Keeps the workspace's state with the journal, so that another sandbox can take over from it. */
export class Checkpoints {
  readonly #session: Session;
  readonly #run: Run;
  readonly #sandbox: Sandbox;
  readonly #commit: string;
  #saving: Promise<void> = Promise.resolve();

  /** `commit` is what the workspace was checked out at. */
  constructor(parts: { session: Session; run: Run; sandbox: Sandbox; commit: string }) {
    this.#session = parts.session;
    this.#run = parts.run;
    this.#sandbox = parts.sandbox;
    this.#commit = parts.commit;
  }

  /** Starts a checkpoint, which goes on beside the next model call. A failure surfaces in `saved`. */
  take(): void {
    this.#saving = this.#saving.then(() => this.#save());
    this.#saving.catch(() => {});
  }

  saved(): Promise<void> {
    return this.#saving;
  }

  /** Brings a fresh workspace to the run's last checkpoint. */
  async restore(): Promise<void> {
    const last = this.#run.checkpoints.at(-1);
    if (!last) return;
    const packs = (await loadPacks(this.#session, this.#run)).map((pack) => Buffer.from(pack).toString("base64"));
    await this.#sandbox.call("snapshot.restore", { tree: last.tree, packs });
  }

  async #save(): Promise<void> {
    const since = this.#run.checkpoints.at(-1)?.tree ?? this.#commit;
    const after = this.#session.position;
    const { tree } = await this.#sandbox.call("snapshot.take", {});
    if (tree === since) return this.#session.record({ type: "checkpoint", after, tree });

    const { base64 } = await this.#sandbox.call("snapshot.pack", { tree, since });
    const pack = `${since}-${tree}.pack`;
    await this.#session.journal.putBlob(pack, Buffer.from(base64, "base64"));
    await this.#session.record({ type: "checkpoint", after, tree, pack });
  }
}

/** The objects of all of a run's checkpoints, oldest first. */
export function loadPacks(session: Session, run: Run): Promise<Uint8Array[]> {
  const names = new Set(run.checkpoints.flatMap(({ pack }) => pack ?? []));
  return Promise.all([...names].map((name) => session.journal.getBlob(name)));
}
