import { z } from "zod";
import { apiUrl, appJson, nodeId, webUrl } from "../json/accounts.ts";
import { inRepository, page, type RepositoryCall, type Routes } from "../rest.ts";
import { type CheckRun, found, invalid, type Json, Refusal, timestamp } from "../state.ts";

const result = z.object({
  conclusion: z.enum(["success", "neutral", "failure", "cancelled", "skipped", "timed_out", "action_required"]),
  output: z.object({ title: z.string(), summary: z.string() }),
});
const newCheckRun = result.extend({ name: z.string(), head_sha: z.string(), external_id: z.string().optional() });

export const checkRoutes: Routes = {
  "GET /repos/{owner}/{repo}/commits/{ref}/check-runs": inRepository((call) => {
    call.needs("checks");
    const { check_name: wanted, filter } = call.query;
    const all = call.repository.checkRuns.filter(
      ({ commit, name }) => commit === call.params.ref && name === (wanted ?? name),
    );
    const runs = filter === "all" ? all : [...new Map(all.map((run) => [run.name, run])).values()];
    const { json, headers } = page(call, runs.toReversed(), (run) => checkRunJson(call, run));
    return { json: { total_count: runs.length, check_runs: json }, headers };
  }),

  "POST /repos/{owner}/{repo}/check-runs": inRepository((call) => {
    const outcome = resultOf(call);
    const { name, head_sha: commit, external_id: externalId = "" } = call.body(newCheckRun);
    try {
      call.repository.git.run(["cat-file", "-e", `${commit}^{commit}`]);
    } catch {
      throw new Refusal(422, `No commit found for SHA: ${commit}`);
    }
    const run = { id: call.hub.nextId(), by: call.token.account, name, commit, externalId, ...outcome };
    call.repository.checkRuns.push(run);
    return { status: 201, json: checkRunJson(call, run) };
  }),

  "PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}": inRepository((call) => {
    const outcome = resultOf(call);
    const run = found(call.repository.checkRuns.find(({ id }) => id === Number(call.params.check_run_id)));
    if (run.by !== call.token.account)
      throw new Refusal(403, "Invalid app_id - check run can only be modified by its App");
    return { json: checkRunJson(call, Object.assign(run, outcome)) };
  }),
};

function resultOf(call: RepositoryCall): Pick<CheckRun, "conclusion" | "title" | "summary"> {
  call.needs("checks");
  if (call.token.account.type !== "Bot") throw new Refusal(403, "You must authenticate via a GitHub App.");
  const { conclusion, output } = call.body(result);
  if (Buffer.byteLength(output.summary) > 65_535) {
    throw invalid("CheckRun", "summary exceeds a maximum bytesize of 65535", "summary");
  }
  return { conclusion, ...output };
}

function checkRunJson({ hub, repository }: RepositoryCall, run: CheckRun): Json {
  const url = `${apiUrl(hub, repository)}/check-runs/${run.id}`;
  const html = `${webUrl(hub, repository)}/runs/${run.id}`;
  return {
    id: run.id,
    node_id: nodeId(run),
    name: run.name,
    head_sha: run.commit,
    external_id: run.externalId,
    url,
    html_url: html,
    details_url: html,
    status: "completed",
    conclusion: run.conclusion,
    started_at: timestamp(hub.now()),
    completed_at: timestamp(hub.now()),
    output: {
      title: run.title,
      summary: run.summary,
      text: null,
      annotations_count: run.annotations?.length ?? 0,
      annotations_url: `${url}/annotations`,
    },
    check_suite: { id: run.id },
    app: { ...appJson(hub), slug: run.by.login.replace("[bot]", "") },
    pull_requests: [],
  };
}
