import { PassThrough } from "node:stream";
import { expect, onTestFinished, test, vi } from "vitest";
import { terminalAsker } from "../../src/cli/asks.ts";

test("on a terminal, a plan is answered by what is typed after it is shown", async () => {
  const keyboard = Object.assign(new PassThrough(), { isTTY: true });
  const stop = new AbortController();
  onTestFinished(() => {
    stop.abort();
    vi.restoreAllMocks();
  });
  vi.spyOn(process, "stdin", "get").mockReturnValue(keyboard);
  vi.spyOn(process.stderr, "write").mockReturnValue(true);
  const shown = vi.spyOn(console, "error").mockImplementation(() => keyboard.write("deny: keep the name\n"));
  const session = { record: vi.fn() };
  const ask = { id: "1a2b3c4d", kind: "plan", items: [], shown: { form: "prose", text: "1. Rename it" } };

  keyboard.write("y\ny\n");
  await terminalAsker(session, "prompt", stop.signal).wait({ ask }, stop.signal);
  expect(shown.mock.calls[0][0]).toContain("│ 1. Rename it\nGo ahead with this plan?");
  expect(session.record.mock.calls).toEqual([[expect.objectContaining({ verdict: "deny", text: "keep the name" })]]);
});
