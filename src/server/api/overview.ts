import { createRoute, type OpenAPIHono, z } from "@hono/zod-openapi";
import { status, verdict } from "../../client/shapes.ts";
import { VERDICTS } from "../../session/verdict.ts";
import { newestRuns, type RunRow, spendByRepository, waitingRuns } from "../../store/runs.ts";
import type { ApiParts } from "./parts.ts";

const MAX_WAITING_RUNS = 1000;

const time = z.iso.datetime();
const dollars = z.number().describe("In US dollars, over the steps whose price is known.");
const place = {
  session: z.string(),
  run: z.string(),
  repository: z.string().describe("As owner/name."),
  thread: z.int().nullable(),
  title: z.string(),
};

export const overviewSchema = z.object({
  runs: z
    .array(
      z.object({
        ...place,
        installation: z.int().nullable(),
        intent: z.string().nullable(),
        state: status,
        verdict,
        startedAt: time,
        updatedAt: time,
        endedAt: time.nullable(),
        steps: z.int(),
        cost: dollars,
        unpriced: z.boolean().describe("Whether the price of any step is unknown."),
      }),
    )
    .describe("Newest first."),
  asks: z
    .array(
      z.object({
        ...place,
        id: z.string(),
        kind: z.string(),
        subject: z.string().describe("The first line of what it is about. The session shows it whole."),
        openedAt: time,
        url: z.string().optional().describe("The comment that shows it."),
      }),
    )
    .describe("The asks that wait for an answer, those of the oldest run first."),
  spend: z
    .array(
      z.object({
        repositoryId: z.int(),
        repository: z.string(),
        today: dollars,
        month: dollars,
        total: dollars,
        unpriced: z
          .object({ today: z.boolean(), month: z.boolean(), total: z.boolean() })
          .describe("Whether each sum leaves out a step whose price is unknown."),
      }),
    )
    .describe("Days are in UTC, and `month` is the last 30."),
});

export type Overview = z.infer<typeof overviewSchema>;

const route = createRoute({
  method: "get",
  path: "/api/overview",
  operationId: "overview",
  summary: "Runs, waiting asks and spend per repository",
  request: { query: z.object({ limit: z.coerce.number().int().min(1).max(1000).default(100) }) },
  responses: { 200: { description: "The overview.", content: { "application/json": { schema: overviewSchema } } } },
});

/** The summaries were masked as they were written. */
export function addOverview(api: OpenAPIHono, { database: { db } }: ApiParts): void {
  api.openapi(route, async (c) => {
    const [runs, waiting, spend] = await Promise.all([
      newestRuns(db, c.req.valid("query").limit),
      waitingRuns(db, MAX_WAITING_RUNS),
      spendByRepository(db),
    ]);
    const asks = waiting.flatMap((run) => run.asks.map((ask) => ({ ...placeOf(run), ...ask })));
    return c.json({ runs: runs.map(describe), asks, spend }, 200);
  });
}

function placeOf({ session, run, repository, thread, title }: RunRow): Pick<RunRow, keyof typeof place> {
  return { session, run, repository, thread, title };
}

function describe(row: RunRow): Overview["runs"][number] {
  const { installation, intent, steps, cost, unpriced } = row;
  const kind = row.verdict ?? (row.state === "waiting" ? "waiting" : "working");
  return {
    ...placeOf(row),
    installation,
    intent,
    state: VERDICTS[kind].status,
    verdict: kind,
    startedAt: row.startedAt.toISOString(),
    updatedAt: row.updatedAt.toISOString(),
    endedAt: row.endedAt?.toISOString() ?? null,
    steps,
    cost,
    unpriced,
  };
}
