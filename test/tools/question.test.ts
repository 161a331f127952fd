import { expect, test, vi } from "vitest";
import { workspace } from "./workspace.ts";

const options = [{ label: "SQLite", description: "One file,\nno server" }, { label: "PostgreSQL" }];
const questions = [{ header: "Storage", question: "Which?", options, multiple: true }, { question: "By when?" }];

test("questions are asked together, and the reply is the result", async () => {
  const askPeople = vi.fn(async () => "2, by Friday");
  expect(await workspace({}, { runtime: { askPeople } }).output("question", { questions })).toMatch(
    /2\. \*\*Post.*2, by Friday$/s,
  );
  expect(askPeople.mock.calls[0][0].split("\n\n")).toEqual([
    "**Question 1: Storage**",
    "Which?",
    "1. **SQLite**: One file, no server\n2. **PostgreSQL**",
    "You can choose more than one.",
    "**Question 2**",
    "By when?",
  ]);
});

test("whatever interrupts the wait passes through", async () => {
  const parked = new Error("parked");
  const { call } = workspace({}, { runtime: { askPeople: () => Promise.reject(parked) } });
  await expect(call("question", { questions })).rejects.toBe(parked);
});

test("it fails with nothing to ask", async () => {
  const { call } = workspace();
  await expect(call("question", { questions: [] })).rejects.toThrow("invalid");
});
