import { spawn } from "node:child_process";
import { once } from "node:events";
import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { HostClient } from "../../src/sandbox/client.ts";
import { resourcesOf } from "../../src/sandbox/engines/resources.ts";
import { BoundedReader } from "../../src/sandbox/reader.ts";
import { SandboxError } from "../../src/sandbox/sandbox.ts";
import { emptyFolder, run, startSandbox } from "../support/sandbox.ts";

function frame(message) {
  const body = JSON.stringify({ jsonrpc: "2.0", ...message });
  return `Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

/** A broken tool host, which sends `reply` to the first request and nothing more. */
function hostThatReplies(reply, egress = undefined) {
  const script = `process.stdout.write(${JSON.stringify(frame({ method: "host.ready" }))});
    process.stdin.once("data", () => process.stdout.write(${JSON.stringify(reply)}));`;
  const command = [process.execPath, "-e", script];
  const launch = { command, env: {}, settings: { lifetimeMs: 100_000 }, cleanUp: async () => {} };
  const sandbox = new HostClient("none", "/", Promise.resolve(launch), { egress, env: {} });
  onTestFinished(() => sandbox.close());
  return sandbox;
}

test.each([
  ["an oversized message", `Content-Length: ${2 ** 27 + 1}\r\n\r\n`, "above 128 MiB"],
  ["stray text", "Welcome! ".repeat(10), "not a message"],
  ["broken JSON", "Content-Length: 1\r\n\r\n{", "JSON"],
  ["a request", frame({ id: 1, method: "anything" }), "not in the protocol"],
  ["malformed output", frame({ method: "call.output", params: { call: 1, text: 5 } }), "malformed output"],
])("gives up on a host that sends %s", async (_, reply, reason) => {
  const error = await run(hostThatReplies(reply), "true").catch((error) => error);
  expect(error).toBeInstanceOf(SandboxError);
  expect(error.message).toContain(reason);
});

test.each([
  ["an unknown frame", { kind: "listen" }],
  ["an oversized chunk", { kind: "data", base64: "A".repeat(90_000) }],
  ["an answer to nothing", { kind: "ack" }],
  ["the same connection twice", { kind: "open" }],
])("gives up on a host whose tunnel carries %s", async (_, second) => {
  const frames = [{ kind: "open" }, second].map((rest) =>
    frame({ method: "egress.frame", params: { id: 1, ...rest } }),
  );
  const sandbox = hostThatReplies(frames.join(""), { admits: () => false, private: [] });
  await expect(run(sandbox, "true")).rejects.toThrow("broke the rules of the tunnel");
});

test("refuses a result of the wrong shape", async () => {
  const sandbox = hostThatReplies(frame({ id: 0, result: { exitCode: "0" } }));
  await expect(run(sandbox, "true")).rejects.toThrow("malformed answer to process.run");
});

test("gives up on a host that ignores a cancellation", async () => {
  const sandbox = hostThatReplies(frame({ method: "call.output", params: { call: 1, text: "working" } }));
  const stop = new AbortController();
  const onOutput = () => {
    vi.useFakeTimers({ toFake: ["setTimeout"] });
    stop.abort();
    vi.runOnlyPendingTimers();
    vi.useRealTimers();
  };
  await expect(run(sandbox, "true", { signal: stop.signal, onOutput })).rejects.toThrow("not answer a cancellation");
});

test("a host that dies fails the call under way and every later one", async () => {
  const sandbox = startSandbox(emptyFolder());
  await expect(run(sandbox, "kill -KILL $PPID")).rejects.toThrow(SandboxError);
  await expect(run(sandbox, "true")).rejects.toThrow(/is gone.*SIGKILL/);
});

test("the host keeps its time limit with no worker to keep it", async () => {
  const folder = emptyFolder();
  const limits = { ...resourcesOf({}), folders: [folder], ownProcesses: false };
  const settings = { root: folder, home: folder, scratch: folder, ripgrep: ["rg"], limits, lifetimeMs: 1 };
  const host = spawn(process.execPath, ["dist/host.cjs", JSON.stringify(settings)]);
  expect(await once(host, "exit")).toEqual([124, null]);
});

test("reads the same messages however the stream is cut", async () => {
  const texts = fc.array(fc.string({ unit: "grapheme" }), { minLength: 1 });
  const property = fc.asyncProperty(texts, fc.integer({ min: 1, max: 200 }), async (sent, size) => {
    const bytes = Buffer.from(sent.map((result, id) => frame({ id, result })).join(""));
    const count = Math.ceil(bytes.length / size);
    const chunks = Array.from({ length: count }, (_, n) => bytes.subarray(n * size, (n + 1) * size));
    const received = [];
    await new Promise((resolve, reject) => {
      const reader = new BoundedReader(Readable.from(chunks));
      reader.onError(reject);
      reader.listen(({ result }) => received.push(result) === sent.length && resolve());
    });
    expect(received).toEqual(sent);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});
