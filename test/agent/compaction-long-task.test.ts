import { expect, test } from "vitest";
import { scriptedProviders } from "../../src/demo/model/server.ts";
import { says, together } from "../../src/demo/model/steps.ts";
import { isSummariser, pages, REQUEST, smallWindow } from "../support/compaction.ts";

test.each(scriptedProviders)(
  "a task of 300 steps finishes in a small window on %s",
  { timeout: 120_000 },
  async (provider) => {
    const { model, play, run } = await smallWindow({ provider, window: 12_000 });
    play(pages(299).map((read, page) => together(says(`Page ${page} held nothing odd. `.repeat(6)), read)));
    const { outcome, entries, all, stderr } = await run();

    model.verify();
    expect(outcome).toEqual({ kind: "finished", summary: "All read." });
    expect(stderr).toContain("Steps: 300,");
    expect(all("call.finished").filter(({ status }) => status === "completed")).toHaveLength(299);
    expect(all("step.failed")).toEqual([]);
    expect(all("history.pruned").length).toBeGreaterThanOrEqual(3);
    expect(all("history.summarised").length).toBeGreaterThanOrEqual(3);

    const steps = model.requests.filter((request) => !isSummariser(request));
    expect(steps.filter(({ messages }) => !messages[0].text.includes(REQUEST))).toEqual([]);

    const shortenedBefore = new Set();
    let step = 0;
    for (const { type } of entries) {
      if (type === "step") step += 1;
      if (type.startsWith("history.")) shortenedBefore.add(step);
    }
    expect(shortenedBefore.size).toBeLessThan(60);
    for (const [index, request] of steps.entries()) {
      const previous = steps[index - 1];
      if (!previous) continue;
      expect(request.lastMessage).toContain(`entry ${index * 20} of the log`);
      if (shortenedBefore.has(index)) continue;
      expect(request.system).toBe(previous.system);
      expect(JSON.stringify(request.messages.slice(0, previous.messages.length))).toBe(
        JSON.stringify(previous.messages),
      );
    }

    for (const [index, request] of model.requests.filter(isSummariser).entries()) {
      if (index > 0) expect(request.text).toContain(`Summary number ${index}.`);
    }
  },
);
