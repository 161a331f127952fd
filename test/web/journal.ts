import { step } from "../stream/reader.ts";

/** Closes every element and attribute that it could be inside. */
export const MARKUP = `"'></code></pre></summary></title><img src=x onerror=alert(1)><script>alert(1)</script>&amp;`;

export function call(id, tool, input) {
  return { type: "call", id, tool, input: JSON.stringify(input) };
}

export function finished(id, title, output, rest = {}) {
  return { type: "call.finished", call: id, ms: 12, status: "completed", title, output, ...rest };
}

/** A step with a command, at a cent. Every tenth changes a file. */
export function work(number) {
  const diff = `--- a/a.txt\n+++ b/a.txt\n@@ -1 +1 @@\n-${number - 1}\n+${number}\n`;
  const patch = { calls: [{ call: "c" }], files: [{ path: "a.txt", status: "modified", diff }], omitted: 0 };
  return [
    step(`Now for **part ${number}**.`, 0.01, [call("c", "bash", { command: `make part-${number}` })]),
    { type: "call.started", call: "c", writes: true },
    finished("c", `make part-${number}`, `built ${number}\n`.repeat(40), { metadata: { exitCode: 0 } }),
    ...(number % 10 === 0 ? [{ type: "checkpoint", tree: `t${number}`, after: 0, patch }] : []),
  ];
}

/** Has `text` wherever a person, a repository or the model chooses the words. */
export function saying(text) {
  const origin = { kind: "comment", id: 1, url: `javascript:${text}` };
  const request = { key: "other", intent: "task", text, author: { login: text, id: 1 }, thread: 1, origin };
  const items = [
    { permission: text, subject: text, always: text, rule: { pattern: text, source: text, because: text } },
  ];
  const check = { phase: "verify", command: text, exitCode: 1, output: text, ms: 1 };
  const files = [{ path: text, status: "added", diff: `@@ -0,0 +1 @@\n+${text}\n` }];
  const metadata = { diff: text, todos: [{ content: text, status: text }] };
  return [
    { type: "run.described", title: text },
    {
      type: "run.prepared",
      model: text,
      engine: text,
      start: { commit: text, branch: text },
      transcript: "branch",
      audience: "private",
    },
    { type: "setup.finished", ...check },
    { type: "message", text, request, attachments: [{ name: text, mediaType: text, base64: "" }] },
    step(text, 0.01, [{ type: "reasoning", text }, call("c", text, { [text]: text })]),
    { type: "call.started", call: "c", writes: true },
    { type: "task.given", occasion: "", to: "child", agent: text, description: text },
    { ...step(text), child: "child" },
    { type: "call.denied", call: "c", subject: text, reason: text },
    finished("c", text, text, { metadata }),
    { type: "checkpoint", tree: "t", after: 0, patch: { calls: [{ call: "c" }], files, omitted: 0 } },
    ...["command", "diff", "hosts", "arguments", "output", "statement", "prose"].flatMap((form) => [
      { type: "ask.opened", ask: { id: form, kind: "call", items, reason: text, shown: { form, text, tool: text } } },
      { type: "ask.posted", ask: form, comment: { url: `https://example.com/${text}` } },
      { type: "ask.answered", ask: form, verdict: "always", by: text, text, request },
    ]),
    { type: "step.failed", error: text },
    { type: "notice", text },
    { type: "tree.proposed", tree: text },
    { type: "tree.verified", tree: text, checks: [check] },
    { type: "run.ended", outcome: { kind: "failed", reason: text } },
    { type: "patch.kept", reason: text, changes: files },
    { type: "pull.opened", number: 2, url: `javascript:${text}` },
  ];
}

export function numbered(events) {
  return events.map((event, index) => ({ v: 1, position: index + 1, at: "2026-01-01T00:00:00.000Z", ...event }));
}
