import { generateKeyPairSync } from "node:crypto";
import { expect, test } from "vitest";
import { createRedactor } from "../../src/transcript/redact.ts";

const SECRET = 'dummy "pass"/word?+>>>~';
const { text } = createRedactor([`${SECRET}\n`, "", "a"]);
const base64 = (value) => Buffer.from(value).toString("base64");
const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 1024 });
const pem = privateKey.export({ type: "pkcs1", format: "pem" }).trim();

test.each([
  ["a known value", SECRET],
  ["it in JSON", JSON.stringify(SECRET).slice(1, -1)],
  ["it in a URL", encodeURIComponent(SECRET)],
  ["it in base64", base64(SECRET)],
  ["it in base64url", Buffer.from(SECRET).toString("base64url")],
  ["it in wrapped base64", base64(SECRET).replace(/.{10}/g, "$&\n")],
  ["a long installation token", `ghs_1_${"a.b-c.d".repeat(80)}`.slice(0, 520)],
  ["a personal token", `ghp_${"a1".repeat(18)}`],
  ["a fine-grained token", `github_pat_${"a_1".repeat(27)}`],
  ["an OpenAI key", `sk-proj-${"a-1".repeat(30)}`],
  ["an Anthropic key", `sk-ant-api03-${"a_1".repeat(30)}`],
  ["an AWS key", `AKIA${"A2".repeat(8)}`],
  ["a private key", pem],
  ["a private key in JSON", JSON.stringify(pem).slice(1, -1)],
  ["a private key in a diff", pem.replaceAll("\n", "\r\n+")],
  ["a numbered private key with no end", pem.split("\n").slice(0, 5).join("\n12: ")],
])("masks %s", (_, secret) => {
  expect(text(`Use ${secret}. Then\\n${secret}`)).toBe("Use [redacted]. Then\\n[redacted]");
});

test.each(["", "u", "u:"])("masks a value in base64 after %j", (before) => {
  expect(text(base64(`${before}${SECRET}`))).toMatch(/^.{0,3}\[redacted\]$/);
});

test("masks a long value in base64, and its lines one at a time", () => {
  const redactor = createRedactor([pem]);
  expect(redactor.text(base64(pem))).toBe("[redacted]");
  expect(redactor.text(`key.pem:3: ${pem.split("\n")[2]}`)).toBe("key.pem:3: [redacted]");
});

test("masks all of two values that overlap", () => {
  expect(createRedactor(["abcdefgh", "efghijkl"]).text("abcdefghijkl!")).toBe("[redacted]!");
});

test.each(["a plain sentence", `task-${"a".repeat(40)}`, 'startsWith("-----BEGIN PRIVATE KEY-----") && ghs_short'])(
  "leaves %j",
  (value) => expect(text(value)).toBe(value),
);

test.each(["-----BEGIN PRIVATE KEY-----\n", "sk-", "ghp_", "dummy "])("gets through a megabyte of %j", (unit) => {
  const value = unit.repeat(1_000_000 / unit.length);
  expect(text(value) === value).toBe(true);
});

test("redacts entries at any depth, and keeps their structure", () => {
  const entry = { type: "call.finished", output: "finished", ms: 1, metadata: { list: [SECRET], type: SECRET } };
  expect(createRedactor([SECRET, "finished"]).entries([entry])).toEqual([
    { type: "call.finished", output: "[redacted]", ms: 1, metadata: { list: ["[redacted]"], type: "[redacted]" } },
  ]);
  expect(entry.output).toBe("finished");
});

test("redacts a key that is outside text", () => {
  const [entry] = createRedactor(["dummy-key"]).entries([{ metadata: { seen: { "dummy-key.txt": "1" } } }]);
  expect(entry).toEqual({ metadata: { seen: { "[redacted].txt": "1" } } });
});

test("a secret that colour codes split is masked, and other text keeps its codes", () => {
  const redactor = createRedactor(["zebracrossing99"]);
  expect(redactor.text("key \x1b[01;31m\x1b[Kzebra\x1b[m\x1b[Kcrossing99")).toBe("key [redacted]");
  expect(redactor.text("\x1b[31mzebra\x1b[0m\r\n")).toBe("\x1b[31mzebra\x1b[0m\r\n");
});
