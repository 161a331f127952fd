import type { Hono } from "hono";
import { apiUrl, fields, nodeId, webUrl } from "../json/accounts.ts";
import { inRepository, page, type Routes } from "../rest.ts";
import { found, type Hub, timestamp } from "../state.ts";
import type { Traffic } from "../traffic.ts";

export const ciRoutes: Routes = {
  "GET /repos/{owner}/{repo}/check-runs/{check_run_id}/annotations": inRepository((call) => {
    call.needs("checks");
    const run = found(call.repository.checkRuns.find(({ id }) => id === Number(call.params.check_run_id)));
    return page(call, run.annotations ?? [], ({ path, line, message }) => ({
      ...fields("start_column end_column title raw_details", null),
      ...fields("start_line end_line", line),
      path,
      message,
      annotation_level: "failure",
      blob_href: `${webUrl(call.hub, call.repository)}/blob/${run.commit}/${path}`,
    }));
  }),

  "GET /repos/{owner}/{repo}/commits/{ref}/statuses": inRepository((call) => {
    call.needs("statuses");
    const { hub, repository, params } = call;
    const statuses = repository.statuses.filter(({ commit }) => commit === params.ref);
    return page(call, statuses.toReversed(), ({ commit, ...status }) => ({
      ...status,
      ...fields("avatar_url target_url creator", null),
      ...fields("created_at updated_at", timestamp(hub.now())),
      node_id: nodeId(status),
      url: `${apiUrl(hub, repository)}/statuses/${commit}`,
    }));
  }),

  "GET /repos/{owner}/{repo}/actions/jobs/{job_id}/logs": inRepository(({ hub, repository, params, needs }) => {
    needs("actions");
    const job = found(repository.checkRuns.find(({ id, log }) => id === Number(params.job_id) && log !== undefined));
    return { status: 302, headers: { location: `${hub.url}/storage/logs/${job.id}` } };
  }),
};

/** Stands for the storage that logs are kept in, which must never be sent a token. */
export function serveLogs(app: Hono, hub: Hub, traffic: Traffic): void {
  app.get("/storage/logs/:id", (context) => {
    if (context.req.header("authorization")) traffic.complain("A token was sent to the storage of logs.");
    const jobs = hub.repositories.flatMap(({ checkRuns }) => checkRuns);
    return context.text(found(jobs.find(({ id }) => id === Number(context.req.param("id")))?.log));
  });
}
