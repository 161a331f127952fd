import { afterAll, afterEach, beforeAll } from "vitest";
import { startScriptedModel } from "../../src/demo/model/server.ts";
import { type JobOptions, runJob } from "./action.ts";
import { startCheckedGitHub } from "./fake-github.ts";

/** A fake GitHub and a scripted model for one file's tests. Gives the way to make a repository with a workflow. */
export function useWorkflows() {
  let github: Awaited<ReturnType<typeof startCheckedGitHub>>;
  let model: Awaited<ReturnType<typeof startScriptedModel>>;
  beforeAll(async () => {
    [github, model] = await Promise.all([startCheckedGitHub(), startScriptedModel()]);
  });
  afterEach(() => {
    try {
      model.verify();
      github.verify();
    } finally {
      model.reset();
    }
  });
  afterAll(() => Promise.all([github.close(), model.close()]));

  return (options = {}) => {
    const repo = github.createRepository(options);
    const issue = repo.createIssue({ title: "Fix the greeting" });
    const newest = () => github.webhooks.deliveries.findLast(({ payload }) => payload.sender.type !== "Bot");
    /** A job for the newest webhook that a person caused, unless an event is named. */
    const job = ({ inputs, env, ...rest }: Partial<JobOptions> = {}) => {
      const { event, payload } = newest();
      return runJob({
        github,
        repo,
        event,
        payload: rest.event ? {} : payload,
        inputs: { model: "openai-compatible/scripted", sandbox: "none", ...inputs },
        env: { OPENAI_BASE_URL: model.url, OPENAI_API_KEY: model.key, ...env },
        ...rest,
      });
    };
    return { github, model, repo, issue, job, payload: () => newest().payload };
  };
}
