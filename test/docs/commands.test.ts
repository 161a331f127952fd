import { Command } from "commander";
import { describe, expect, test, vi } from "vitest";
import { COMMAND_WORDS, parseCommand } from "../../src/github/events/command.ts";
import { replies } from "../../src/github/words/replies.ts";
import { asksForSetup } from "../../src/session/request.ts";
import { codeIn, namesIn, nodesOf, section, tableRows } from "./manual.ts";

/** The real definitions. The entry point parses as it loads, so that one step is held back. */
async function loadProgram() {
  const parse = vi.spyOn(Command.prototype, "parseAsync").mockResolvedValue(undefined);
  await import("../../src/cli/main.ts");
  const [program] = parse.mock.contexts;
  parse.mockRestore();
  return program;
}

function leaves(command, above = []) {
  return command.commands.flatMap((child) => {
    const words = [...above, child.name()];
    if (child.commands.length > 0) return leaves(child, words);
    return [[words.join(" "), child.options.map(({ long }) => long).sort()]];
  });
}

const FLAGS = new Map(leaves(await loadProgram()));
const flagsIn = (text) => namesIn(text, /(--[a-z][\w-]*)/g);

describe("the command line", () => {
  test("the manual lists exactly its commands, and the flags of each", () => {
    const documented = tableRows(section("docs/cli.md", "The command line")).map(([cell]) => {
      const [usage] = codeIn(cell);
      const [name] = usage.match(/^[a-z]+(?: [a-z]+)?/);
      if (!usage.includes("[options]")) return [name, flagsIn(usage)];
      const options = tableRows(section("docs/cli.md", `\`${name}\``)).map(([option]) => option);
      return [name, flagsIn(options.join(" "))];
    });
    expect(new Map(documented)).toEqual(FLAGS);
  });

  test("every example uses a command and flags that exist", () => {
    const CALL = /(?:^|\| )(?:\w+=\S+ )*(?:countersign|node dist\/cli\.js) ([a-z][^|#\n]*)/gm;
    const calls = nodesOf("inlineCode", "code").flatMap(({ value }) => namesIn(value, CALL));
    const works = (call) =>
      [...FLAGS].some(
        ([name, flags]) => `${call} `.startsWith(`${name} `) && flagsIn(call).every((flag) => flags.includes(flag)),
      );
    expect(calls).not.toEqual([]);
    expect(calls.filter((call) => !works(call))).toEqual([]);
  });
});

test.each([
  ["the manual", section("docs/commands.md", "In comments")],
  ["/agent help", replies.help()],
])("%s lists exactly the commands of a comment", (_, text) => {
  const forms = tableRows(text).map(([form]) => form);
  const words = namesIn(forms.join(" "), /`\/agent ([a-z]+)/g);
  expect(words).toEqual([...COMMAND_WORDS, "setup"].toSorted());
  const commands = words.map((word) => parseCommand(`/agent ${word}`, { slug: "countersign" }));
  expect(commands.map((command) => (asksForSetup(command) ? "setup" : command.intent))).toEqual(words);
});
