import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { ENGINES } from "../support/engines.ts";
import { describeWith } from "../support/needs.ts";
import { hasServerPrograms } from "./servers.ts";
import { soak } from "./soak.ts";

const { SOAK_REQUESTS, SOAK_SEED, SOAK_LOGS } = process.env;
const form = SOAK_REQUESTS
  ? { requests: Number(SOAK_REQUESTS), atOnce: 10, minutes: 60, seed: SOAK_SEED || randomBytes(4).toString("hex") }
  : { requests: 8, atOnce: 4, minutes: 10, seed: SOAK_SEED || "short" };
const present = hasServerPrograms() && ENGINES.find(({ name }) => name === "bwrap").present;
const say = (text) => process.stdout.write(`${text}\n`);

describeWith("bwrap and the programs of PostgreSQL and Redis", present, "the soak", () => {
  const { requests, seed, minutes } = form;
  const name = `${requests} requests come through every fault, with SOAK_SEED=${seed}`;

  test(name, { timeout: minutes * 60_000 }, async ({ signal }) => {
    say(`Soak: ${requests} requests, SOAK_SEED=${seed}`);
    const onProgress = (finished) => finished % 20 === 0 && say(`${finished} have a receipt`);
    const result = await soak({ ...form, signal, logs: SOAK_LOGS, onProgress });
    const row = (count, what) => `${String(count).padStart(5)}  ${what}`;
    const rows = [
      ...result.faults.map(({ kind, struck, hit }) => row(struck, `${kind} (${hit} hit work in progress)`)),
      row(result.refusedDeliveries, "deliveries that were not accepted"),
      row(result.denied, "asks denied"),
      row(result.effects, "runs of the asked-for command"),
      row(result.interrupted, "receipts that name an interrupted call"),
      ...Object.entries(result.findings).map(([what, found]) => row(found.length, what)),
      row(result.seconds, "seconds"),
    ];
    say(rows.join("\n"));

    const found = Object.entries(result.findings).flatMap(([what, list]) => list.map((each) => `${what}: ${each}`));
    expect([...found, ...result.flaws]).toEqual([]);
  });
});
