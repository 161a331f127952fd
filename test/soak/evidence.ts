import { transcriptBranch } from "../../src/run/publish/branches.ts";
import { fileOf } from "./project.ts";

/** What GitHub shows, as plain data. Nothing here comes from the product's database, API or log. */
export function gather({ repositories, requests }, effects) {
  const shown = new Map(
    repositories.map((repo) => {
      const branches = repo.branches();
      const transcripts = branches.includes(transcriptBranch({})) ? repo.commits(transcriptBranch({})) : [];
      return [repo, { branches, transcripts }];
    }),
  );
  return requests.map(({ id, verdict, reordered, repo, issue }) => {
    const { branches, transcripts } = shown.get(repo);
    const isOwn = (branch) => new RegExp(`^agent/issue-${issue.number}(\\D|$)`).test(branch);
    const pulls = repo.pullRequests().filter(({ branch, body }) => isOwn(branch) || body.includes(`#${issue.number}.`));
    const comments = [issue, ...pulls].flatMap((thread) => thread.replies());
    const runs = comments.flatMap((body) => body.match(/<!-- countersign:run-(\S+) -->$/)?.[1] ?? []);
    return {
      id,
      verdict,
      strangerSpoke: reordered,
      comments,
      commits: branches.filter(isOwn).flatMap((branch) => repo.commits(`main..${branch}`).map(({ sha }) => sha)),
      transcripts: transcripts.filter(({ message }) => runs.some((run) => message.includes(run))).length,
      pulls: pulls.map((pull) => ({ number: pull.number, head: pull.head, notes: pull.file(fileOf(id)) })),
      effects: effects.filter((effect) => effect.id === id),
    };
  });
}
