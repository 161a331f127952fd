import { createParser } from "eventsource-parser";
import { onTestFinished } from "vitest";

export const TOKEN = "a-dummy-api-token";
export const operator = { authorization: `Bearer ${TOKEN}` };

/** Reads a stream of events in the background, until it ends or the test does. */
export async function watch(url, headers = {}) {
  const leave = new AbortController();
  onTestFinished(() => leave.abort());
  const response = await fetch(url, { headers, signal: leave.signal });
  const seen = { status: response.status, raw: "", ids: [], entries: [], deltas: [], heartbeats: 0, ended: false };
  const parser = createParser({
    onComment: () => seen.heartbeats++,
    onEvent({ event, id, data }) {
      (event === "delta" ? seen.deltas : seen.entries).push(JSON.parse(data));
      if (id) seen.ids.push(Number(id));
    },
  });
  const write = (text) => {
    seen.raw += text;
    parser.feed(text);
  };
  response.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write }))
    .then(
      () => Object.assign(seen, { ended: true }),
      () => {},
    );
  return Object.assign(seen, { leave: () => leave.abort() });
}

export function textOf(deltas, child) {
  return deltas.map((delta) => (delta.child === child && delta.text) || "").join("");
}

export function range(first, last) {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

export function step(text, cost = 0.25, calls = []) {
  const usage = { input: 1, output: 1, reasoning: 0, cacheRead: 0, cacheWrite: 0 };
  return {
    type: "step",
    model: "m",
    agent: "build",
    ms: 1,
    parts: [{ type: "text", text }, ...calls],
    finish: "stop",
    usage,
    cost,
  };
}

export function prepared(transcript) {
  return { type: "run.prepared", model: "m", engine: "none", transcript };
}
