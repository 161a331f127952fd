import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { chatCompletions } from "../src/demo/model/chat-completions.ts";
import type { ModelRequest } from "../src/demo/model/request.ts";
import { type ReplyStep, says } from "../src/demo/model/steps.ts";
import { memoryOf } from "./machine.ts";

const CLI = fileURLToPath(new URL("../dist/cli.js", import.meta.url));

export interface TimedRun {
  readonly startMs: number;
  /** From the end of each reply to the end of the next request. */
  readonly stepsMs: readonly number[];
  readonly wallMs: number;
  readonly peakMiB: number;
  readonly firstBytes: number;
  readonly requests: readonly ModelRequest[];
}

/** `countersign run` in bubblewrap, with `home` empty. Its model answers at once, and reads the requests afterwards. */
export async function timedRun(checkout: string, home: string, script: readonly ReplyStep[]): Promise<TimedRun> {
  const exchanges: { body: Buffer; askedAt: number; answeredAt: number }[] = [];
  const parse = (body: Buffer): ModelRequest => chatCompletions.parse(JSON.parse(body.toString()), "");
  let first: ModelRequest | undefined;
  let peakMiB = 0;
  const server = createServer(async (incoming, response) => {
    const body = await buffer(incoming);
    const askedAt = performance.now();
    first ??= parse(body);
    const serial = exchanges.length;
    if (serial === script.length) peakMiB = memoryOf(child.pid, "VmHWM");
    const { parts } = script[serial] ?? says("Done.");
    const frames = chatCompletions.frames({
      request: first,
      serial,
      parts,
      usage: { input: body.length >> 2, output: 9 },
    });
    response.writeHead(200, { "content-type": chatCompletions.streamType }).end(frames.join(""));
    exchanges.push({ body, askedAt, answeredAt: performance.now() });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  const operator = join(home, "operator.yml");
  writeFileSync(operator, `budget: { steps: ${script.length + 1}, tokens: 1000000000 }\n`);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const env = { PATH: process.env.PATH, HOME: home, COUNTERSIGN_CONFIG: operator, OPENAI_BASE_URL: url };
  const args = [CLI, "run", "--model", "openai-compatible/scripted", "--sandbox", "bwrap", "Raise the limits."];
  const began = performance.now();
  const child = execa(process.execPath, args, { cwd: checkout, env, extendEnv: false, stdin: "ignore" });
  await child.finally(() => server.close().closeAllConnections());
  const wallMs = performance.now() - began;

  const [opening, ...rest] = exchanges;
  if (!opening || rest.length !== script.length) throw new Error(`The run made ${exchanges.length} requests.`);
  return {
    startMs: opening.askedAt - began,
    stepsMs: rest.map(({ askedAt }, index) => askedAt - (exchanges[index]?.answeredAt ?? 0)),
    wallMs,
    peakMiB,
    firstBytes: opening.body.length,
    requests: exchanges.map(({ body }) => parse(body)),
  };
}
