import { askIds } from "../support/asks.ts";
import { REORDERED } from "./plan.ts";
import { projectFiles } from "./project.ts";

const REQUESTS_PER_REPOSITORY = 20;

export const isReceipt = (body) => /<!-- countersign:run-\S+ -->$/.test(body) && !/^(⏳|⏸)/u.test(body);

/** The people on GitHub, who make the planned requests and answer their asks. Every other repository parks its runs. */
export function people(github, plan, witness, tally) {
  const { webhooks } = github;
  const count = Math.max(2, Math.ceil(plan.requests.length / REQUESTS_PER_REPOSITORY));
  const repositories = Array.from({ length: count }, (_, n) =>
    github.createRepository({ owner: `team-${n % 3}`, files: projectFiles(witness, { parks: n % 2 === 0 }) }),
  );
  const requests = [];

  function say(request, body, by = "maintainer") {
    request.issue.comment(body, { by });
    request.deliveries.push(webhooks.deliveries.at(-1));
  }

  function answer(request, ask) {
    request.answered.add(ask);
    if (!request.reordered) return say(request, `/agent ${request.verdict} ${ask}`);
    // Someone without write access says the opposite first, and is heard last.
    webhooks.hold();
    say(request, `/agent ${request.verdict === "deny" ? "approve" : "deny"} ${ask}`, "reader");
    say(request, `/agent ${request.verdict} ${ask}`);
    webhooks.release((held) => held.toReversed());
    const [first, second] = request.deliveries.slice(-2);
    const arrival = (wanted) =>
      webhooks.attempts.findIndex(({ delivery, status }) => delivery === wanted && isOk(status));
    tally.push({ kind: REORDERED, hit: () => arrival(second) >= 0 && arrival(second) < arrival(first) });
  }

  return {
    repositories,
    /** Those made so far, by id. */
    requests,
    unfinished: () => requests.filter(({ issue }) => !issue.replies().some(isReceipt)),
    /** Makes the next request, if the plan has one. */
    request() {
      const planned = plan.requests[requests.length];
      if (!planned) return;
      const repo = repositories[planned.id % count];
      const issue = repo.createIssue({ title: `Release ${planned.id}` });
      const thread = `${repo.fullName}#${issue.number}`;
      requests.push({ ...planned, repo, issue, thread, deliveries: [], answered: new Set() });
      say(requests.at(-1), `/agent make release number ${planned.id}`);
    },
    answerAsks() {
      for (const request of requests) {
        for (const ask of askIds(request.issue.replies())) if (!request.answered.has(ask)) answer(request, ask);
      }
    },
  };
}

export const isOk = (status) => status >= 200 && status < 300;
