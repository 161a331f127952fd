import { hash, type Repository } from "./command.ts";
import { fetchInto, type Remote, swap } from "./remote.ts";
import type { Shelf } from "./types.ts";

const FILE = "parcel";
const READ_LIMIT = { bytes: 2 ** 28, message: "The stored data is too large to read." };

export function createShelf(repository: Repository, remote: Remote): Shelf {
  return {
    swap: (moves) => swap(repository, remote, moves),

    async fetch(ref) {
      try {
        await fetchInto(repository, remote, [`+${ref}:${ref}`]);
      } catch (error) {
        if ((error as Error).message.includes(`couldn't find remote ref ${ref}`)) return undefined;
        throw error;
      }
      return repository.text(["rev-parse", "--verify", ref]);
    },

    put(bytes, holds) {
      const commit = [
        "commit refs/draft",
        "mark :1",
        "committer Countersign <state@countersign.invalid> now",
        "data 0",
        ...holds.map((parcel) => `merge ${hash(parcel)}`),
        `M 100644 inline ${FILE}`,
        `data ${bytes.length}\n`,
      ];
      const input = Buffer.concat([Buffer.from(commit.join("\n")), bytes, Buffer.from("\n\nget-mark :1\n")]);
      return repository.text(["fast-import", "--quiet", "--force", "--date-format=now"], { input });
    },

    async read(parcels) {
      const input = parcels.map((parcel) => `${hash(parcel)}:${FILE}\n`).join("");
      const { output } = await repository.run(["cat-file", "--batch"], { input, limit: READ_LIMIT });
      let offset = 0;
      return parcels.map(() => {
        const start = output.indexOf("\n", offset) + 1;
        const [, type, size] = output.toString("latin1", offset, start - 1).split(" ");
        offset = size === undefined ? start : start + Number(size) + 1;
        return type === "blob" ? output.subarray(start, offset - 1) : undefined;
      });
    },

    async chain(parcel) {
      const listing = await repository.text(["rev-list", "--topo-order", "--reverse", hash(parcel)], {
        answers: [128],
      });
      return listing.split("\n").filter(Boolean);
    },
  };
}
