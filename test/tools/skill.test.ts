import { expect, test } from "vitest";
import { skillTool } from "../../src/tools/skill.ts";
import { caller } from "./worker-tools.ts";

const skills = [
  { name: "release", folder: "skills/release", body: "Tag it.\n", companions: ["skills/release/tag.sh"] },
  { name: "deploy", folder: "skills/deploy", body: "Ship it.", companions: [] },
];
const { call, needs } = caller([skillTool(skills)], { allows: ({ subject }) => subject !== "deploy" });

test("a skill gives its text, its folder and its files", async () => {
  expect((await call("skill", { name: "release" })).output).toBe(
    "Tag it.\n\nPaths in this skill are relative to skills/release. Its other files:\nskills/release/tag.sh",
  );
});

test("a skill is judged by its own name, however it was asked for", async () => {
  expect(await needs("skill", { name: " Deploy" })).toEqual([
    { permission: "skill", subject: "deploy", always: "deploy" },
  ]);
});

test("an unknown name lists the skills that are allowed", async () => {
  await expect(call("skill", { name: "ship" })).rejects.toThrow('There is no skill "ship". Use one of: release.');
});
