// Usage: npm run live -- LLAMA_SERVER_ARGUMENTS…
// Drives the App against a real model, in each dialect that llama.cpp speaks, through an ask and a park. The model may
// fail the task. What must hold is that no request is refused, nothing crashes, and the receipt is true.
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { appSettings } from "../../src/demo/demo.ts";
import { type FakeGitHub, startFakeGitHub } from "../../src/demo/github/server.ts";
import { postTo } from "../../src/demo/github/webhooks.ts";
import { startServer } from "../../src/server/server.ts";
import { type Llama, startLlama, tokensOf } from "./llama-server.ts";

const MODELS = {
  "/v1/chat/completions": "llama.cpp/local",
  "/v1/responses": "responses/local",
  "/v1/messages": "messages/local",
};
const TASK = 'Use the bash tool to run this command: "echo hello > hello.txt"';
const CONFIG = 'permission: { "*": ask }\nasks: { park_after: 0 }\nbudget: { steps: 4 }\nsetup: []\nverify: []\n';

const folder = await mkdtemp(join(tmpdir(), "countersign-live-"));
const llama = await startLlama(process.argv.slice(2));
const github = await startFakeGitHub({ folder: join(folder, "github") });
try {
  const operator = join(folder, "operator.yml");
  const providers = { responses: { api: "responses", url: llama.url }, messages: { api: "messages", url: llama.url } };
  // Messages always carries a limit on the reply, which would win over the server's own.
  const limit = /(?:^| )(?:-n|--predict) (\d+)/.exec(process.argv.slice(2).join(" "))?.[1];
  await writeFile(operator, JSON.stringify({ providers, models: { "messages/local": { max_output: limit } } }));
  const server = await startServer({
    ...process.env,
    ...appSettings(github),
    COUNTERSIGN_CONFIG: operator,
    COUNTERSIGN_DATA: join(folder, "data"),
    COUNTERSIGN_MODEL: "llama.cpp/local",
    LLAMA_BASE_URL: llama.url,
  });
  try {
    github.webhooks.receiver = postTo(`${server.url}/api/github/webhooks`);
    const settle = async (): Promise<void> => {
      await github.webhooks.drained();
      await server.idle();
      await github.webhooks.drained();
    };
    for (const [path, model] of Object.entries(MODELS)) {
      console.log(`\n${model}, over ${path}`);
      for (const [claim, holds] of Object.entries(await tryModel({ github, llama, settle }, model, path))) {
        console.log(`${holds ? "ok  " : "FAIL"} ${claim}`);
        if (!holds) process.exitCode = 1;
      }
    }
  } finally {
    await server.close();
  }
} finally {
  await Promise.all([github.close(), llama.close()]);
  await rm(folder, { recursive: true, force: true });
}

async function tryModel(
  { github, llama: { exchanges }, settle }: { github: FakeGitHub; llama: Llama; settle(): Promise<void> },
  model: string,
  path: string,
): Promise<Record<string, boolean>> {
  exchanges.length = 0;
  const repository = github.createRepository({ files: { ".github/agent.yml": `model: ${model}\n${CONFIG}` } });
  const issue = repository.createIssue({ title: "Say hello", body: TASK });
  issue.comment(`/agent ${TASK}`);
  await settle();

  // The App is idle while an ask is open, so the run has parked. One call is approved, and a longer run is refused.
  const answered = new Set<string>();
  const openAsk = (): string | undefined =>
    [
      ...issue
        .replies()
        .join()
        .matchAll(/\/agent deny ([0-9a-f]{8})/g),
    ]
      .map(([, id = ""]) => id)
      .find((id) => !answered.has(id));
  const beforePark = exchanges.length;
  for (let id = openAsk(); id; id = openAsk()) {
    issue.comment(`/agent ${answered.size === 0 ? "approve" : "deny"} ${id}`);
    answered.add(id);
    await settle();
  }

  const receipt = issue.replies().findLast((reply) => /<sub>\d+ steps? /.test(reply)) ?? "";
  const refused = exchanges.filter(
    ({ status, answer }) => status !== 200 || /^(?:event: error|data: \{"error")/m.test(answer),
  );
  for (const text of [...issue.replies(), ...refused.map(({ answer }) => answer)])
    console.log(`${text.replace(/^/gm, "    ")}\n`);
  for (const each of exchanges) console.log(`    ${each.status} ${each.path}, ${tokensOf(each)} tokens`);
  const steps = exchanges.filter(({ sent }) => JSON.parse(sent).tools).length;
  const tokens = exchanges.reduce((sum, exchange) => sum + tokensOf(exchange), 0).toLocaleString("en");
  const pulls = repository.pullRequests().length;
  return {
    [`All ${exchanges.length} requests went to ${path}, and none was refused`]:
      refused.length === 0 && exchanges.every((exchange) => exchange.path === path),
    "The run parked on an ask": answered.size > 0,
    "It went on with the call's result": exchanges
      .slice(beforePark)
      .some(({ sent }) => /"(?:tool_call_id|function_call_output|tool_result)"/.test(sent)),
    [`The receipt has the server's ${steps} steps and ${tokens} tokens`]:
      receipt.includes(`<sub>${steps} step`) && receipt.includes(` ${tokens} tokens`),
    [`The receipt agrees with GitHub, which has ${pulls} pull requests`]:
      /opened (?:\w+ )*#\d/i.test(receipt) === pulls > 0,
  };
}
