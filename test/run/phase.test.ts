import { expect, test } from "vitest";
import { renderProgress } from "../../src/github/words/receipt.ts";
import { runsOf } from "../../src/session/runs.ts";

const outcome = { kind: "finished", summary: "" };
const prepared = { type: "run.prepared", model: "m", engine: "none" };

test("the status names the phase under way, through a repair and a change of worker", () => {
  const events = [];
  for (const [event, words] of [
    [{ type: "run.started", run: "r" }, "Preparing the environment."],
    [prepared, "Preparing the environment."],
    [{ type: "setup.started", command: "npm ci" }, "Running setup: `npm ci`."],
    [{ type: "setup.finished", command: "npm ci", exitCode: 0 }, "The agent is working."],
    [{ type: "work.finished", outcome }, "Publishing."],
    [{ type: "tree.proposed", tree: "t" }, "Verifying the change."],
    [prepared, "Verifying the change."],
    [{ type: "message", text: "Repair it.", synthetic: true }, "The agent is working."],
    [prepared, "Preparing the environment."],
    [{ type: "run.ended", outcome }, "Publishing."],
  ]) {
    events.push(event);
    expect(renderProgress(runsOf(events)[0])).toContain(`**Working on it.** ${words}`);
  }
});
