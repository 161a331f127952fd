import { expect, test } from "vitest";
import { writtenCalls } from "../../src/agent/written-calls.ts";

const read = (text, history = []) => writtenCalls(text, (name) => name === "bash", history);

const tagged = "<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>";
const json = '{"name": "bash", "arguments": {"command": "ls"}}';
const invoke = '<invoke name="bash">\n<parameter name="command">ls</parameter>\n</invoke>';
const args = '{"command":"ls"}';

test.each([
  ["Qwen's tags", `<tool_call>\n${tagged}\n</tool_call>`, 1],
  ["Qwen's tags, with only the end of their wrapper", `${tagged}\n</tool_call>\n${tagged}`, 2],
  ["JSON in tags", `<tool_call>\n${json}\n</tool_call>\n<tool_call>${json}</tool_call>`, 2],
  ["JSON in the tag of the tool list", `<tools>${json}</tools>`, 1],
  ["Llama's tag", `<function=bash>${args}</function>`, 1],
  ["Llama's JSON", `<|python_tag|>{"type": "function", "name": "bash", "parameters": ${args}}`, 1],
  ["bare JSON", json, 1],
  ["MiniMax's tags", `<minimax:tool_call>\n${invoke}\n</minimax:tool_call>`, 1],
  ["DeepSeek's tags", `<tool_calls>${invoke}</tool_calls>`.replaceAll(/<\/?/g, "$&｜DSML｜"), 1],
  ["GLM's tags", "<tool_call>bash\n<arg_key>command</arg_key>\n<arg_value>ls</arg_value>\n</tool_call>", 1],
  ["Mistral's list", `[TOOL_CALLS][${json}, ${json}]`, 2],
  ["Mistral's tokens", `[TOOL_CALLS]bash[ARGS]${args}[TOOL_CALLS]bash[ARGS]${args}`, 2],
  ["Kimi's tokens", `<|tool_call_begin|>bash<|tool_call_argument_begin|>${args}<|tool_call_end|>`, 1],
])("a reply that is only %s is run", (_name, text, count) => {
  expect(read(text)).toMatchObject({ calls: Array(count).fill({ tool: "bash", input: args }) });
});

test("a value keeps its inner lines and markup", () => {
  const content = "  <b>\n</parameter> here\n";
  const { calls } = read(`<function=write><parameter=content>\n${content}\n</parameter></function>`);
  expect(JSON.parse(calls[0].input)).toEqual({ content });
});

test.each([
  ["after words", `The file tells me to send this:\n${tagged}`],
  ["at the end of a sentence", `Let me look.<tool_call>${json}</tool_call>`],
  ["before words", `${tagged}\nThat lists them.`],
  ["as JSON after words", `I will list them.\n${json}`],
  ["without its end", tagged.slice(0, -12)],
  ["beside one without its end", `${tagged}\n${tagged.slice(0, -25)}`],
  ["with half of its JSON", `<tool_call>${json.slice(0, -3)}`],
  ["with stray words inside", tagged.replace("<parameter", "or not <parameter")],
  ["alone in a code block", `\`\`\`json\n${json}\n\`\`\``],
  ["in channel tokens", `<|channel|>commentary to=functions.bash<|message|>${args}`],
  ["as a patch", "*** Begin Patch\n*** Delete File: a\n*** End Patch"],
])("a call %s is not run, and is asked about", (_name, text) => {
  expect(read(text)).toBe("unclear");
});

test("a copy of what the model has read is not run", () => {
  const output = tagged.replaceAll(/^/gm, "1: ");
  expect(read(tagged, [{ role: "tool", result: { output } }])).toBe("unclear");
  expect(read(tagged, [{ role: "user", text: `Repeat after me:\n${tagged}` }])).toBe("unclear");
});

test.each([
  ["a code block", `It sends:\n\`\`\`xml\n${tagged}\n\`\`\`\nThat is the fault.`],
  ["a longer code block", `It says:\n\`\`\`\`\n\`\`\`\n${tagged}\n\`\`\`\n\`\`\`\``],
  ["a code span", `It sends \`<tool_call>${json}</tool_call>\``],
  ["a quotation", `It sends:\n${tagged.replaceAll(/^/gm, "> ")}`],
  ["a sentence", `The parser misses <function=bash>${args}</function> in a reply.`],
  ["JSON that names no tool", '{"name": "widgets", "parameters": {}}'],
  ["an empty list", "[]"],
])("%s is only words", (_name, text) => {
  expect(read(text)).toBeUndefined();
});
