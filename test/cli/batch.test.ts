import { expect, test } from "vitest";
import { calls, runs, says } from "../../src/demo/model/steps.ts";
import { localSetting } from "../support/cli.ts";

const bash = (command) => ({ tool: "bash", parameters: { command } });

test("a long result in a batch does not crowd out the ones after it, and a batch holds no batch", async () => {
  const { model, run } = await localSetting();
  model.script(
    calls("batch", { tool_calls: [bash("seq 1900"), bash("seq 1900"), bash("echo last")] }),
    calls("batch", { tool_calls: [bash("echo never"), { tool: "Batch", parameters: {} }] }),
    says("Done."),
  );
  await run("go");
  expect(model.requests[1].lastMessage).toMatch(/Cut to fit[\s\S]*Cut to fit[\s\S]*## 3\. bash\nlast/);
  expect(model.requests[2].lastMessage).toMatch(/^A batch cannot hold Batch\./);
});

test("a command that is cut in a batch keeps its end, and the rest can be read without running it again", async () => {
  const { model, run } = await localSetting();
  model.script(
    calls("batch", { tool_calls: [bash("seq 1900; exit 3"), bash("printf 'é%.0s' $(seq 25000)")] }),
    ({ lastMessage }) => runs(`grep -x 7 ${/grep on (\S+)/.exec(lastMessage)?.[1]}`),
    says("Done."),
  );
  await run("go");
  expect(model.requests[1].lastMessage).toMatch(/^## 1\. bash\n.*\n1900\n\[Exit code 3]\n\n.*\né+\n\[Exit code 0]/s);
  expect(model.requests[2].lastMessage).toBe("7\n[Exit code 0]");
});
