import { z } from "zod";
import { mark } from "../issues.ts";
import { labelJson } from "../json/issues.ts";
import { inRepository, page, type Routes } from "../rest.ts";
import { issueOf } from "./find.ts";

const newLabels = z.object({ labels: z.array(z.string().min(1).max(50)).min(1) });

export const labelRoutes: Routes = {
  "GET /repos/{owner}/{repo}/labels": inRepository((call) =>
    page(call, call.repository.labels, (name) => labelJson(call.hub, call, name)),
  ),

  "POST /repos/{owner}/{repo}/issues/{issue_number}/labels": inRepository((call) => {
    const thread = issueOf(call);
    for (const name of call.body(newLabels).labels) {
      const label = call.repository.labels.find((known) => known.toLowerCase() === name.toLowerCase()) ?? name;
      mark(call.hub, thread, call.token.account, { action: "labeled", label });
    }
    return { json: thread.labels.map((name) => labelJson(call.hub, thread, name)) };
  }),
};
