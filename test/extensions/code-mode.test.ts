import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { z } from "zod";
import { executeTool } from "../../src/extensions/code-mode/execute.ts";
import { typeOf } from "../../src/extensions/code-mode/signature.ts";
import { emptyFolder, startSandbox } from "../support/sandbox.ts";

const NOW = Date.parse("2026-03-01T12:00:00Z");
const PICTURE = { name: "a.png", mediaType: "image/png", base64: "AA==" };

function served(server, name, description = "Does it.", input = z.object({ id: z.int().describe("Which one") })) {
  return { server, name, tool: { name: `${server}_${name}`, description, input } };
}

/** A real interpreter under a real tool host, with no sandbox around it to hide a leak. Each call echoes its input. */
function setting(limits = {}, tools = [served("bug-db", "get-bug")], signal = new AbortController().signal) {
  const folder = emptyFolder();
  const rounds = [];
  const logs = [];
  const runBatch = async (calls, made) => {
    rounds.push({ made, calls });
    return calls.map(({ tool, parameters }) => ({
      status: parameters.fail ? "error" : "completed",
      title: tool,
      output: parameters.fail ?? parameters.text ?? JSON.stringify(parameters),
      attachments: parameters.picture && [PICTURE],
    }));
  };
  const runtime = { runBatch, calledAt: () => NOW };
  const context = { sandbox: startSandbox(folder), signal, progress: (text) => logs.push(text), runtime };
  const tool = executeTool(tools, limits);
  return { folder, rounds, logs, tool, run: (code) => tool.run({ code }, context) };
}

test("a script makes its calls in rounds, and returns its value, logs and attachments", async () => {
  const { run, rounds } = setting();
  const { output, attachments } = await run(`
    const bugs = await Promise.all([1, 2].map((id) => tools.bug_db.get_bug({ id })));
    const plain = await tools["bug-db"]["get-bug"]({ text: "[é\\u0000\\u2028😀", picture: true });
    console.log("saw", bugs[1], new Set([1n]));
    await tools.bug_db.get_bug({ fail: "No such bug." }).catch((error) => console.error(error));
    tools.bug_db.get_bug();
    return { sum: bugs[0].id + bugs[1].id, plain }; // the end`);
  expect(output).toBe(
    '{"sum":3,"plain":"[é\\u0000\u2028😀"}\n\nLogs:\nsaw {"id":2} ["1"]\nError: No such bug.\n\n[1 of its 5 calls failed.]',
  );
  expect(attachments).toEqual([PICTURE]);
  expect(rounds.map(({ made }) => made)).toEqual([0, 2, 3, 4]);
  expect(rounds[0].calls).toEqual([1, 2].map((id) => ({ tool: "bug-db_get-bug", parameters: { id } })));
});

test("a script finds no way to files, programs or the network", async () => {
  const { run, folder } = setting();
  const { output } = await run(`
    const realms = [console.log, search, tools.bug_db.get_bug].map((each) => each.constructor("return globalThis")());
    const names = ["process", "require", "fetch", "WebAssembly", "std", "os", "setTimeout", "send"];
    const modules = await Promise.allSettled(["node:fs", "std", "os"].map((name) => import(name)));
    modules[0].value?.writeFileSync("escaped", "");
    return [(await Promise.all(realms)).flatMap((realm) => names.filter((name) => name in realm)), modules.map(({ status }) => status)];`);
  expect(JSON.parse(output)).toEqual([[], ["rejected", "rejected", "rejected"]]);
  expect(existsSync(join(folder, "escaped"))).toBe(false);
});

test("a script that is run again sees the same time and the same random numbers", async () => {
  const { run } = setting();
  const code = "return [Date.now(), new Date().getHours(), Math.random(), Math.random()]";
  const [first, second] = await Promise.all([run(code), run(code)]);
  expect(second.output).toBe(first.output);
  const [now, hour, one, another] = JSON.parse(first.output);
  expect([now, hour]).toEqual([NOW, 12]);
  expect(one).not.toBe(another);
});

test.each([
  ["\nreturn )", {}, /SyntaxError.*\(line 2\)/],
  [
    "await tools.bug_db.get_bug();\n\nnull.x",
    {},
    /TypeError.*\(line 3\)\nThese calls had succeeded: bug-db_get-bug\.$/,
  ],
  ["await tools.bug_db.nope()", {}, /There is no tools\.bug_db\.nope\. Look for it with search/],
  ["await new Promise(() => {})", {}, /nothing will settle/],
  ["for (;;);", { ms: 300 }, /computed for more than 0\.3 s/],
  ["return new ArrayBuffer(2 ** 26).byteLength", { memoryBytes: 2 ** 25 }, /out of memory/],
  ["const all = []; for (;;) all.push({})", { memoryBytes: 2 ** 24 }, /out of memory/],
  ["(function again() { again(); })()", {}, /stack overflow/],
  ["for (;;) await tools.bug_db.get_bug()", { calls: 3 }, /may make 3 calls/],
  ["for (;;) await tools.bug_db.get_bug({ text: 'x'.repeat(6e5) })", { receivedBytes: 2 ** 20 }, /returned over 1 MiB/],
  ["return 'x'.repeat(2e6)", { sentBytes: 2 ** 20 }, /more than 1 MiB/],
])("%j fails with its cause", async (code, limits, message) => {
  await expect(setting(limits).run(code)).rejects.toThrow(message);
});

test("a flood of logs is cut, and stopping the run stops the script", async () => {
  const stop = new AbortController();
  const { run, logs } = setting({ logChars: 10 }, undefined, stop.signal);
  const running = run("for (;;) console.log('abc')");
  await expect.poll(() => logs.join(""), { timeout: 60_000 }).toBe("abc\nabc\nab\n[Later logs are dropped.]\n");
  stop.abort(new Error("Stopped."));
  await expect(running).rejects.toThrow("Stopped.");
});

test("the catalogue keeps to its budget, shows every server, and leaves the rest to search", async () => {
  const many = Array.from({ length: 400 }, (_, index) => served("big", `tool${index}`, "Wordy. ".repeat(50)));
  const last = served("big", "rare", "Feeds the giraffe.");
  const clashing = [served("small", "a-b"), served("small", "a.b")];
  const { tool, run, rounds } = setting({}, [...many, { ...last, name: "rare".repeat(60) }, ...clashing]);
  const advertised = tool.description.slice(tool.description.indexOf("\ntools."));
  expect(Buffer.byteLength(advertised.trim())).toBeLessThanOrEqual(6_000);
  expect(advertised).toContain("tools.small.a_b_({id: number}) // Does it.");
  expect(advertised).toContain("big (401), small (2)");
  expect(advertised).not.toContain("giraffe");
  const { output } = await run("await tools.small.a_b_(); return search('Giraffe').join()");
  expect(output).toMatch(/^tools\.big\.(rare)+\(\{id: number \/\* Which one \*\/\}\) \/\/ Feeds the giraffe\.$/);
  expect(rounds[0].calls[0].tool).toBe("small_a.b");
});

test.each([
  [{ type: "object" }, "object"],
  [
    { properties: { "a-b": { type: ["string", "null"] }, c: true }, required: ["c"] },
    '{"a-b"?: string | null, c: unknown}',
  ],
  [{ type: "array", items: { anyOf: [{ enum: ["a", 1] }, { const: null }] } }, 'Array<"a" | 1 | null>'],
  [{ properties: { a: { $ref: "#/$defs/A" } }, $defs: { A: { type: "integer" } } }, "{a?: number}"],
  [{ $ref: "#" }, "unknown"],
])("the schema %j reads %s", (schema, type) => {
  expect(typeOf(schema, false)).toBe(type);
});
