import { z } from "zod";
import { updateThread } from "../issues.ts";
import { changedFileJson, pullJson, simplePullJson } from "../json/pulls.ts";
import { openPull } from "../pulls.ts";
import { inRepository, page, type Routes } from "../rest.ts";
import { isPull } from "../state.ts";
import { pullOf } from "./find.ts";
import { threadUpdate } from "./issues.ts";

const newPull = z.object({
  title: z.string().min(1).max(256),
  body: z.string().optional(),
  head: z.string(),
  base: z.string(),
  draft: z.boolean().optional(),
});

export const pullRoutes: Routes = {
  "GET /repos/{owner}/{repo}/pulls": inRepository((call) => {
    call.needs("pull_requests");
    const { state = "open", head, base } = call.query;
    const pulls = call.repository.threads
      .filter(isPull)
      .filter(({ closedAt }) => state !== (closedAt ? "open" : "closed"))
      .filter(({ pull }) => !base || pull.base.branch === base)
      // GitHub silently ignores a `head` that does not name its owner.
      .filter(({ pull }) => !head?.includes(":") || head === `${pull.head.repository.owner.login}:${pull.head.branch}`);
    return page(call, pulls.reverse(), (thread) => simplePullJson(call.hub, thread));
  }),

  "POST /repos/{owner}/{repo}/pulls": inRepository(({ hub, repository, token, body, needs }) => {
    needs("pull_requests");
    const request = body(newPull);
    const head = { repository, branch: request.head.replace(`${repository.owner.login}:`, "") };
    return { status: 201, json: pullJson(hub, openPull(hub, repository, token.account, { ...request, head })) };
  }),

  "GET /repos/{owner}/{repo}/pulls/{pull_number}": inRepository((call) => ({ json: pullJson(call.hub, pullOf(call)) })),

  "GET /repos/{owner}/{repo}/pulls/{pull_number}/files": inRepository((call) => {
    const thread = pullOf(call);
    const changes = call.repository.git.changes(thread.pull.base.commit, thread.pull.head.commit);
    return page(call, changes, (change) => changedFileJson(call.hub, thread, change));
  }),

  "PATCH /repos/{owner}/{repo}/pulls/{pull_number}": inRepository((call) => {
    const thread = pullOf(call);
    updateThread(call.hub, thread, call.token.account, call.body(threadUpdate));
    return { json: pullJson(call.hub, thread) };
  }),
};
