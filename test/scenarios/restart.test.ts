import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { reports, runs, writes } from "../../src/demo/model/steps.ts";
import { mayLeaveMarks } from "../support/asks.ts";
import { childProcess } from "../support/entrances.ts";
import { scenario } from "../support/scenario.ts";

scenario(
  "a killed server's run goes on from its checkpoint, repeating no call",
  { ...mayLeaveMarks, entrance: childProcess },
  async (scene) => {
    const { repo, issue, model, entrance, data, until } = scene;
    const marks = join(data, "marks");
    model.script(
      writes("a.txt", "saved\n"),
      runs(`echo lost > b.txt; echo ran >> ${marks}; sleep 600`),
      runs("ls"),
      reports("Add the first file"),
    );
    issue.comment("/agent fix this");
    await until(() => existsSync(marks));
    await entrance.kill();
    await entrance.restart();
    await until(() => issue.replies()[0].includes("Done"));

    expect(readFileSync(marks, "utf8")).toBe("ran\n");
    expect(model.requests[2].text).toContain("effects are unknown");
    expect(model.requests[3].lastMessage).not.toContain("b.txt");
    expect(repo.pullRequests()[0].file("a.txt")).toBe("saved\n");
    expect(issue.replies()).toHaveLength(1);
  },
);
