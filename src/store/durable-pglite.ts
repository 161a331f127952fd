// PGlite as it comes never syncs, and spins for ever once PostgreSQL has panicked, as it does on a full disk.
import fs from "node:fs";
import { type Extension, PGlite, type QueryOptions, type Results, type Transaction, types } from "@electric-sql/pglite";
import { StoreFailure } from "../session/store-failure.ts";
import type { DiskReserve } from "./disk-reserve.ts";

/** A query begins only with room for the next file of the write-ahead log, 16 MiB, and for its own rows. */
const LEAST_ROOM_BYTES = 24 * 2 ** 20;

const SETTINGS = {
  fsync: "on",
  // The default, fdatasync, does nothing in Emscripten.
  wal_sync_method: "fsync",
  // The system caches the files too, and one large change would make all of the usual 128 MB resident.
  shared_buffers: "8MB",
  // Filling a new log file with zeros would hold up the whole server.
  wal_init_zero: "off",
  // How much of the log is kept for reuse after a checkpoint.
  max_wal_size: "64MB",
  min_wal_size: "48MB",
};

interface Stream {
  readonly nfd: number;
  readonly node: { readonly isFolder: boolean };
}

/** The part of Emscripten's file system for Node that is replaced here. */
interface NodeFs {
  tryFSOperation<T>(operation: () => T): T;
  readonly stream_ops: {
    fsync?(stream: Stream): number;
    write(stream: Stream, buffer: Uint8Array, offset: number, length: number, position: number): number;
  };
}

/** Syncs every commit. On a full disk it lives on its reserve, and then refuses queries until there is room again. */
export class DurablePGlite extends PGlite {
  readonly #folder: string;
  readonly #reserve: DiskReserve;

  static async open(folder: string, reserve: DiskReserve): Promise<DurablePGlite> {
    let panic = "";
    const settings = Object.entries(SETTINGS).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
    const pglite = new DurablePGlite(folder, reserve, {
      startParams: [...PGlite.defaultStartParams.filter((param) => param !== "-F"), ...settings],
      extensions: { disk: durableFiles(reserve) },
      // PGlite's own coding makes several objects of each byte.
      serializers: { [types.BYTEA]: (bytes) => bytes },
      parsers: { [types.BYTEA]: (text) => Buffer.from(text.slice(2), "hex") },
      onStderr(line) {
        panic = /\b(?:PANIC|FATAL): +(.*)/.exec(line)?.[1] ?? panic;
        return false;
      },
    });
    await pglite.waitReady.catch((cause: Error) => {
      throw new Error(panic || cause.message, { cause });
    });
    // No exception gets out of PGlite's loop, and only a new start can replay the log.
    Object.assign(pglite.Module, {
      onAbort() {
        fs.writeSync(2, `The database in ${folder} has stopped: ${panic}. What it committed is safe. Start again.\n`);
        process.exit(1);
      },
    });
    return pglite;
  }

  private constructor(folder: string, reserve: DiskReserve, options: ConstructorParameters<typeof PGlite>[0] & object) {
    super(folder, options);
    this.#folder = folder;
    this.#reserve = reserve;
  }

  override async query<T>(query: string, params?: unknown[], options?: QueryOptions): Promise<Results<T>> {
    this.#checkRoom();
    return super.query(query, params, options);
  }

  override async exec(query: string, options?: QueryOptions): Promise<Results[]> {
    this.#checkRoom();
    return super.exec(query, options);
  }

  override async transaction<T>(work: (tx: Transaction) => Promise<T>): Promise<T> {
    this.#checkRoom();
    return super.transaction(work);
  }

  #checkRoom(): void {
    const reserve = this.#reserve;
    for (let before = -1; reserve.bytes !== before; ) {
      before = reserve.bytes;
      reserve.refill();
      if (reserve.bytes >= LEAST_ROOM_BYTES) return;
    }
    throw new StoreFailure(new Error(`The disk that holds ${this.#folder} is full. Work goes on once it has room.`));
  }
}

function durableFiles(reserve: DiskReserve): Extension {
  function prepare(module: object): void {
    const { NODEFS } = module as { NODEFS: NodeFs };
    const translated = NODEFS.tryFSOperation;
    NODEFS.tryFSOperation = (operation) => translated(() => reserve.spendOn(operation));
    NODEFS.stream_ops.fsync = ({ nfd, node }) => {
      NODEFS.tryFSOperation(() => (node.isFolder ? fs.fsyncSync(nfd) : fs.fdatasyncSync(nfd)));
      return 0;
    };
    const { write } = NODEFS.stream_ops;
    // A write that fills the disk is cut short without an error, which only the rest of it meets.
    NODEFS.stream_ops.write = (stream, buffer, offset, length, position) => {
      for (let done = 0; done < length; ) done += write(stream, buffer, offset + done, length - done, position + done);
      return length;
    };
  }
  return {
    name: "disk",
    setup: async (_, options) => ({ emscriptenOpts: { ...options, preRun: [...(options.preRun ?? []), prepare] } }),
  };
}
