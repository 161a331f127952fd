// What parked sessions hold on to, and whether many of them slow the resuming of one.
import pg from "pg";
import type { FakeRepository } from "../src/demo/github/fake-repository.ts";
import type { FakeThread } from "../src/demo/github/fake-thread.ts";
import { runs, writes } from "../src/demo/model/steps.ts";
import { askIds, policy } from "../test/support/asks.ts";
import { atRest, type Deployment, deployed, untilModelIsAsked, waitFor } from "./deployment.ts";
import { type Measure, median, rounded } from "./figure.ts";

const FEW = 10;
const MANY = 10_000;
const ROUNDS = 15;
const REPOSITORY = policy({ permission: { bash: { "touch *": "ask" } } });

export const measure: Measure = () =>
  deployed({}, (few) =>
    deployed({}, async (many) => {
      const [resumeFew, resumeMany] = [await holding(few, FEW), await holding(many, MANY)];
      const { folders, processes } = many.sandboxes();
      // By turns, so that whatever else the machine does falls on both.
      const [withFew, withMany]: [number[], number[]] = [[], []];
      while (withFew.length < ROUNDS) {
        withFew.push(await resumeFew());
        withMany.push(await resumeMany());
      }
      return [
        {
          name: `Sandboxes and workspaces of ${MANY} parked sessions`,
          unit: "",
          value: folders.length + processes.length,
          atMost: 0,
        },
        {
          name: `Approval to next model request, ${MANY} parked against ${FEW}`,
          unit: "times",
          value: median(withMany) / median(withFew),
          atMost: 1.2,
          notes: [`${rounded(median(withMany))} ms against ${rounded(median(withFew))} ms`],
        },
      ];
    }),
  );

/** Parks that many sessions. Gives the way to park one more and time its resuming. */
async function holding(deployment: Deployment, count: number): Promise<() => Promise<number>> {
  const repository = deployment.github.createRepository(REPOSITORY);
  for (let n = 0; n < FEW; n++) await park(deployment, repository);
  await multiply(deployment.postgres.url, count / FEW);
  return async () => untilModelIsAsked(deployment, await park(deployment, repository), "/agent approve");
}

async function park(deployment: Deployment, repository: FakeRepository): Promise<FakeThread> {
  const issue = repository.createIssue();
  deployment.model.script(writes("notes.txt", "Notes\n"), runs("touch released"));
  issue.comment("/agent release");
  await waitFor("an ask", () => askIds(issue.replies()).length > 0);
  await atRest(deployment);
  return issue;
}

/** Parking thousands by comment would take hours, so every row of the parked sessions is copied to other threads. */
async function multiply(connectionString: string, times: number): Promise<void> {
  const session = "session || '-' || n";
  const changes: Record<string, Record<string, string>> = {
    sessions: { id: "id || '-' || n" },
    threads: { session, number: "number + 1000 * n" },
    inbox: { session, key: "key || '-' || n" },
    entries: { session },
    runs: { session, run: "run || '-' || n", thread: "thread + 1000 * n" },
    blobs: { session },
  };
  const client = new pg.Client({ connectionString });
  await client.connect();
  try {
    for (const [table, changed] of Object.entries(changes)) {
      const { rows } = await client.query<{ name: string }>(
        `SELECT column_name AS name FROM information_schema.columns
         WHERE table_schema = 'countersign' AND table_name = $1 AND is_generated = 'NEVER' AND is_identity = 'NO'`,
        [table],
      );
      const [names, values] = [rows.map(({ name }) => name), rows.map(({ name }) => changed[name] ?? name)];
      await client.query(
        `INSERT INTO countersign.${table} (${names}) SELECT ${values} FROM countersign.${table}, generate_series(2, $1) n`,
        [times],
      );
    }
    // Otherwise the database would do this by itself, during the measurement.
    await client.query("VACUUM ANALYZE");
    const { rowCount } = await client.query("SELECT FROM countersign.runs WHERE state = 'waiting'");
    if (rowCount !== FEW * times) throw new Error(`${rowCount} sessions are parked, not ${FEW * times}.`);
  } finally {
    await client.end();
  }
}
