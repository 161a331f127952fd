import type { ModelRequest } from "./model/request.ts";
import { calls, reports, runs, type Step, says, together } from "./model/steps.ts";

/** A project with a real fault, and a test that really fails because of it. */
export const SAMPLE_FILES = {
  "package.json": '{ "name": "median", "type": "module", "scripts": { "test": "node --test" } }\n',
  "AGENTS.md": "Run the tests with `node --test`.\n",
  ".github/agent.yml": 'verify: [node --test]\npermission:\n  bash:\n    "rm *": ask\nasks: { park_after: 0 }\n',
  "debug.log": "median([10, 9, 100]) = 100\n",
  "median.js": `export function median(numbers) {
  const sorted = [...numbers].sort();
  const middle = Math.floor(sorted.length / 2);
  return sorted.length % 2 === 1 ? sorted[middle] : (sorted[middle - 1] + sorted[middle]) / 2;
}
`,
  "median.test.js": `import assert from "node:assert/strict";
import test from "node:test";
import { median } from "./median.js";

test("an even count", () => assert.equal(median([4, 1, 3, 2]), 2.5));
test("numbers of different lengths", () => assert.equal(median([10, 9, 100]), 10));
`,
};

export const SAMPLE_ISSUE = {
  title: "median([10, 9, 100]) returns 100",
  body: "It should return 10. It only seems to go wrong when the numbers have different lengths. Sorry, I committed debug.log too.",
};

const REPORT = `\`sort()\` compares its items as strings, so 100 came before 9. It now gets a numeric comparator. The stray \`debug.log\` is gone.

\`node --test\` failed before the change and passes after it.`;

/** What the scripted model does. It claims a result only after it has seen it. */
export const SAMPLE_SCRIPT: readonly Step[] = [
  together(says("First I will reproduce it."), runs("node --test")),
  afterExitCode(1, calls("read", { filePath: "median.js" })),
  calls("edit", { filePath: "median.js", oldString: ".sort()", newString: ".sort((a, b) => a - b)" }),
  calls("bash", { command: "rm debug.log", description: "The issue says that it was committed by mistake." }),
  runs("node --test"),
  afterExitCode(0, reports("Sort numerically in median", REPORT)),
];

function afterExitCode(code: number, step: Step): Step {
  return ({ lastMessage }: ModelRequest): Step =>
    lastMessage.endsWith(`[Exit code ${code}]`)
      ? step
      : says(`The script expected exit code ${code}:\n\n${lastMessage}`);
}
