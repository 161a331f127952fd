import { expect, test } from "vitest";
import { runs, says } from "../../src/demo/model/steps.ts";
import { ENGINES, engineSettings } from "../support/engines.ts";
import { writeFiles } from "../support/git.ts";
import { describeWith } from "../support/needs.ts";
import { useWorkflows } from "../support/workflow.ts";

const workflow = useWorkflows();
const [docker] = ENGINES;

describeWith("docker", docker.present, "on a hosted runner", () => {
  test("the sandbox is Docker, and has nothing of the checkout, the environment or the engine", async () => {
    const { issue, model, job } = workflow();
    const settings = engineSettings("docker");
    const socket = settings.DOCKER_HOST?.replace("unix://", "") ?? "/var/run/docker.sock";
    issue.comment("/agent look around");
    const { outputs, summary, leftovers } = await job({
      inputs: { sandbox: "auto" },
      env: { ...settings, RUNNER_ENVIRONMENT: "github-hosted", RUNNER_OS: "Linux", DEPLOY_KEY: "of-the-runner" },
      before({ workspace, temp }) {
        writeFiles(workspace, { ".git/config": "of-the-runner" });
        writeFiles(temp, { "git-credentials.config": "of-the-runner" });
        const files = `${workspace}/.git/config ${temp}/git-credentials.config ${socket} /var/run/docker.sock`;
        model.script(
          runs(`env; cat .git/config; for f in README.md ${files}; do test -e $f && echo "has $f"; done; true`),
          says("Looked."),
        );
      },
    });

    const seen = model.requests[1].lastMessage;
    expect(seen).toContain("PATH=");
    expect(seen.match(/^has .*/gm)).toEqual(["has README.md"]);
    expect(seen).not.toMatch(/of-the-runner|ghs_|INPUT_|GITHUB_|OPENAI_|DOCKER_HOST|\[redacted]/);
    expect(outputs.outcome).toBe("finished");
    expect(summary).toContain("sandbox `docker`");
    expect(leftovers).toEqual(["git-credentials.config"]);
  });
});
