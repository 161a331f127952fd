import { expect, onTestFinished, test, vi } from "vitest";
import { keepTenure } from "../../src/store/tenure.ts";

test.each([
  [29, false],
  [31, true],
])("a renewal for 30 s whose answer is read after a pause of %i s has lapsed: %s", async (pause, lapsed) => {
  // A process that wakes reads its sockets before any of its timers fires.
  let now = 0;
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  async function renew() {
    now += pause * 1000;
    return [{}];
  }
  const tenure = keepTenure({ subject: "the session", seconds: 30, renew });
  onTestFinished(tenure.end);
  const refusal = await tenure.confirm().catch((error) => error);
  expect([refusal !== undefined, tenure.signal.aborted]).toEqual([lapsed, lapsed]);
});
