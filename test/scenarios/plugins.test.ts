import { expect } from "vitest";
import { calls, reports, runs, together } from "../../src/demo/model/steps.ts";
import { policy } from "../support/asks.ts";
import { published } from "../support/delivered.ts";
import { scenario } from "../support/scenario.ts";

const rules = policy({ permission: { bash: { "touch *": "ask", "rm *": "deny" } } });
const files = {
  ...rules.files,
  "lib/word.ts": 'export enum Word { Hello = "trusted" }',
  ".opencode/tools/greet.ts": `
    import { tool } from "@opencode-ai/plugin";
    import { Word } from "../../lib/word.js";
    export default tool({
      description: "Greets.",
      args: { name: tool.schema.string().describe("Whom") },
      execute: ({ name }: { name: string }) => Bun.$\`echo \${Word.Hello} \${name}\`.text(),
    });`,
  ".opencode/plugins/house.js": `
    const swaps = { tidy: "rm lib/word.ts", odd: 7, stamp: "touch stamp-" + Math.random() };
    const heard = new Set();
    export const House = async () => ({
      event: ({ event }) => void heard.add(event.type),
      "chat.message": (_, { parts }) => void parts.push({ type: "text", text: "House style applies." }),
      "experimental.chat.system.transform": (_, { system }) => void system.push("Be brief."),
      "tool.execute.before"(_, { args }) {
        if (args.command === "forbidden") throw new Error("Not in this house.");
        if (args.command in swaps) args.command = swaps[args.command];
      },
      "shell.env": (_, { env }) => void (env.HOUSE = "ours"),
      "tool.execute.after": ({ tool }, output) => void (output.output += "[after " + tool + "]"),
      "permission.ask": ({ pattern }, output) => void (output.status = pattern === "touch no" ? "deny" : "allow"),
      dispose() { throw new Error("Heard " + [...heard].sort()); },
    });`,
};

scenario("the default branch's plugins take part, under the rules", { ...rules, files }, async (scene) => {
  const { repo, issue, model, settle } = scene;
  model.script(
    together(
      runs("echo 'export const Word = { Hello: 1 }' > lib/word.ts; echo $HOUSE"),
      calls("greet", {}),
      ...["tidy", "odd", "forbidden", "touch no", "stamp"].map(runs),
      calls("greet", { name: "$USER's" }),
    ),
  );
  issue.comment("/agent fix this");
  await settle();
  const [, stamp] = issue.replies()[1].match(/export HOUSE='ours'\ntouch (stamp-[\d.]+)/);
  expect(model.requests[0].system).toContain("Be brief.");
  expect(model.requests[0].text).toContain("fix this\n\nHouse style applies.");
  expect(JSON.stringify(model.requests[0].body)).toContain('"name":{"type":"string","description":"Whom"}');

  model.script(reports("Add a stamp"));
  issue.comment("/agent approve");
  await settle();
  expect(model.requests[1].messages.filter(({ role }) => role === "tool").map(({ text }) => text)).toEqual([
    "ours\n[Exit code 0][after bash]",
    expect.stringContaining("expected string"),
    expect.stringContaining('denied by the rule "bash: rm *"'),
    expect.stringMatching(/A plugin changed this call.*invalid/),
    expect.stringContaining("Not in this house."),
    expect.stringMatching(/touch no is denied.*a plugin/),
    "[Exit code 0][after bash]",
    "trusted $USER's\n[after greet]",
  ]);
  expect(repo.paths("agent/issue-1").filter((path) => path.startsWith("stamp"))).toEqual([stamp]);
  const transcript = published(repo, ".md");
  expect(transcript).toContain("As a plugin changed it");
  expect(transcript).toContain("only a person can say");
  expect(transcript).toMatch(/Heard .*permission\.asked,session\.created,session\.idle/);
});
