// Holds a sandbox to `resources.disk`, and to its share of a disk that is smaller than that.
import { rmSync, statfsSync, statSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { isOverDiskShare, type Limits } from "../../sandbox/protocol/wire.ts";
import { type Usage, unlessGone, usageOf } from "./disk-usage.ts";
import { addNotice, inMiB } from "./notices.ts";
import { listPrograms, signalPrograms } from "./programs.ts";

const LOOK_EVERY_MS = { least: 5, most: 250 };
/** The less room there is, the sooner the next look: a fast writer takes a tenth of it in between. */
const FAST_BYTES_PER_MS = 2 * 2 ** 20;
/** Near or past the limit, the files are counted again each time that this share of it has been written. */
const LIMIT_STEP = 0.02;
/** The clock that stamps files can lag by this much. */
const TICK_MS = 15;

const ADVICE = "Delete files before writing more.";

/** One file system that the sandbox writes to. Sizes are in bytes. */
interface Volume {
  readonly device: number;
  readonly folders: readonly string[];
  readonly roomAtStart: number;
  room: number;
  /** The room that has gone since the last count, whoever took it. */
  lost: number;
  usage: Usage;
  /** Set while the sandbox is over its share: what it may have before it counts as still growing. */
  tolerated?: number;
}

export class DiskWatch {
  readonly #limits: Limits;
  readonly #volumes: readonly Volume[];
  readonly #since = Date.now() - TICK_MS;
  /** Past the limit only a further write is stopped, so that a command can still make room. */
  #tolerated: number;
  #looking: Promise<void> = Promise.resolve();

  constructor(limits: Limits) {
    this.#limits = limits;
    this.#tolerated = limits.disk;
    const deviceOf = (folder: string): number => statSync(folder).dev;
    this.#volumes = [...new Set(limits.folders.map(deviceOf))].map((device) => {
      const folders = limits.folders.filter((folder) => deviceOf(folder) === device);
      const room = roomIn(folders) ?? Number.POSITIVE_INFINITY;
      return { device, folders, roomAtStart: room, room, lost: 0, usage: { bytes: 0 } };
    });
  }

  async watch(): Promise<never> {
    while (true) {
      const soon = Math.min(...this.#volumes.map(({ room }) => room)) / 10 / FAST_BYTES_PER_MS;
      await sleep(Math.min(Math.max(soon, LOOK_EVERY_MS.least), LOOK_EVERY_MS.most));
      await this.look();
    }
  }

  look(): Promise<void> {
    this.#looking = this.#looking.then(() => this.#look());
    return this.#looking;
  }

  /** Counting files is slow, so it waits until enough room has gone for a limit to be in reach. */
  async #look(): Promise<void> {
    const { disk, ownProcesses } = this.#limits;
    this.#measureRoom();
    const lost = this.#volumes.reduce((sum, { lost }) => sum + lost, 0);
    const isShort = this.#volumes.some(
      ({ usage, lost, room }) => lost > stepOf(room) && isOverDiskShare(usage.bytes + lost, room),
    );
    if (!isShort && lost <= Math.max(disk - this.#total(), disk * LIMIT_STEP)) return;

    // They could fill what is left while the files are counted.
    const paused = isShort ? listPrograms(ownProcesses) : [];
    signalPrograms(paused, "SIGSTOP");
    await this.#count();
    const reason = this.#excess();
    if (reason) signalPrograms(listPrograms(ownProcesses), "SIGKILL");
    signalPrograms(paused, "SIGCONT");
    if (reason) {
      const deleted = this.#volumes.flatMap((volume) => this.#deleteRunaway(volume) ?? []);
      addNotice(`Commands were killed, because ${reason}. ${deleted.join(" ") || ADVICE}`);
      // What they wrote in the meantime must not be held against the next command.
      await this.#count();
    }
    this.#tolerate(reason !== undefined);
  }

  #measureRoom(): void {
    for (const volume of this.#volumes) {
      const room = roomIn(volume.folders) ?? volume.room;
      if (room < volume.room) volume.lost += volume.room - room;
      volume.room = room;
      if (!isOverDiskShare(volume.usage.bytes, room)) volume.tolerated = undefined;
    }
  }

  async #count(): Promise<void> {
    this.#measureRoom();
    const processes = listPrograms(this.#limits.ownProcesses).map(({ id }) => id);
    for (const volume of this.#volumes) {
      volume.lost = 0;
      volume.usage = await usageOf(volume, this.#since, processes);
    }
  }

  #total(): number {
    return this.#volumes.reduce((sum, { usage }) => sum + usage.bytes, 0);
  }

  /** Another's writing can put a sandbox over its share, so it is stopped only once it is seen to grow from there. */
  #excess(): string | undefined {
    if (this.#total() > this.#tolerated) return `the sandbox wrote over ${inMiB(this.#limits.disk)} (resources.disk)`;
    const full = this.#volumes.find((volume) => {
      const { usage, room, tolerated = Number.POSITIVE_INFINITY } = volume;
      return isOverDiskShare(usage.bytes, room) && (usage.bytes > tolerated || this.#runaway(volume));
    });
    return full && `the sandbox wrote ${inMiB(full.usage.bytes)}, and the disk had only ${inMiB(full.room)} left`;
  }

  #tolerate(afresh: boolean): void {
    const { disk } = this.#limits;
    const lowered = (old: number | undefined, now: number): number => (afresh ? now : Math.min(old ?? now, now));
    this.#tolerated = Math.max(disk, lowered(this.#tolerated, this.#total() + disk * LIMIT_STEP));
    for (const volume of this.#volumes) {
      const { usage, room, tolerated } = volume;
      volume.tolerated = isOverDiskShare(usage.bytes, room)
        ? lowered(tolerated, usage.bytes + stepOf(room))
        : undefined;
    }
  }

  /** A growing file that is past a limit all by itself. Under a quota it could not have been written. */
  #runaway({ usage: { largest }, room, roomAtStart }: Volume): Usage["largest"] {
    if (!largest || this.#limits.keepsFiles) return undefined;
    const tookTheDisk = largest.bytes > roomAtStart / 2 && isOverDiskShare(largest.bytes, room);
    return tookTheDisk || largest.bytes > this.#limits.disk ? largest : undefined;
  }

  #deleteRunaway(volume: Volume): string | undefined {
    const file = this.#runaway(volume);
    if (!file) return undefined;
    return unlessGone(() => {
      rmSync(file.path);
      return `${file.path.toString().replace(/^\/+/, "/")} alone had ${inMiB(file.bytes)}, and was deleted.`;
    });
  }
}

function stepOf(room: number): number {
  return Math.max(room / 10, 2 ** 20);
}

/** Some file systems report no size at all. */
function roomIn([folder = "/"]: readonly string[]): number | undefined {
  const stats = unlessGone(() => statfsSync(folder));
  return stats?.blocks ? stats.bavail * stats.bsize : undefined;
}
