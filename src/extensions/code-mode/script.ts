import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { type Channel, spawnIn } from "../../sandbox/channel.ts";
import type { ToolContext } from "../../tools/tool.ts";
import { type Job, type Report, report, type Settled } from "./protocol.ts";

interface ScriptLimits {
  /** The script's own time. Its calls, and the wait for an answer, do not count. */
  readonly ms: number;
  /** All that it sends: its logs, its calls' arguments and its value. */
  readonly sentBytes: number;
}

/** A script at work in the sandbox. Whatever goes wrong with it is an `error` report. */
export interface Script {
  /** Rejects only when the signal aborts. */
  next(): Promise<Report>;
  settle(results: readonly Settled[]): void;
  kill(): Promise<void>;
}

export async function startScript(job: Job, limits: ScriptLimits, { sandbox, signal }: ToolContext): Promise<Script> {
  const source = await readFile(createRequire(import.meta.url).resolve("#root/dist/interpreter.cjs"), "utf8");
  // A script's local time must not depend on which worker resumes it.
  const channel = spawnIn(sandbox, { node: source, env: { TZ: "UTC" } });
  const send = (message: unknown): void => void channel.stdin.write(asLine(message));
  const reports = reportsOf(channel, limits.sentBytes);
  let leftMs = limits.ms;
  send(job);

  return {
    async next() {
      signal.throwIfAborted();
      const began = performance.now();
      let stop = (): void => {};
      const stopped = new Promise<Report>((resolve) => {
        stop = () => resolve({ error: `It computed for more than ${limits.ms / 1000} s.` });
      });
      const timer = setTimeout(stop, Math.max(leftMs, 0));
      signal.addEventListener("abort", stop);
      const next = await Promise.race([reports.next().then(({ value }) => value), stopped]);
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
      leftMs -= performance.now() - began;
      signal.throwIfAborted();
      return next;
    },
    settle: send,
    kill: channel.kill,
  };
}

/** Node 24's line reader also breaks at Unicode's line and paragraph separators, which JSON leaves as they are. */
function asLine(message: unknown): string {
  return `${JSON.stringify(message).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029")}\n`;
}

async function* reportsOf({ stdout, ended }: Channel, maxBytes: number): AsyncGenerator<Report, Report> {
  const decoder = new TextDecoder();
  let [bytes, partial] = [0, ""];
  for await (const chunk of stdout as AsyncIterable<Buffer>) {
    bytes += chunk.length;
    if (bytes > maxBytes) return { error: `Its value and its arguments came to more than ${maxBytes / 2 ** 20} MiB.` };
    const lines = decoder.decode(chunk, { stream: true }).split("\n");
    lines[0] = partial + lines[0];
    partial = lines.pop() as string;
    yield* lines.map(parseReport);
  }
  return { error: `Its interpreter ended. ${(await ended).stderr}`.trim() };
}

function parseReport(line: string): Report {
  try {
    return report.parse(JSON.parse(line));
  } catch {
    return { error: "It sent something that is neither a call nor a result." };
  }
}
