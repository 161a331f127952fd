import { createHash, generateKeyPairSync } from "node:crypto";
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

test.each([
  "AKIAIOSFODNN7EXAMPLE",
  "AKIAI44QH8DHBEXAMPLE",
  `AKIA${"X".repeat(16)}`,
  `ghp_${"x".repeat(36)}`,
  "ghp_yourtokenhere1234567890",
  "xoxb-your-token-here",
  "xoxb-your-slack-bot-token-here",
  `xoxb-1234567890-1234567890-${"0".repeat(24)}`,
  "sk-ant-api03-YOUR_API_KEY_GOES_HERE",
  "github_pat_your_personal_access_token",
  `AIzaSy${"X".repeat(33)}`,
  `-----BEGIN PRIVATE KEY-----\n${"X".repeat(64)}\n-----END PRIVATE KEY-----`,
])("leaves the placeholder %j, unless it is one of the server's own values", (value) => {
  expect(text(value)).toBe(value);
  expect(createRedactor([value]).text(value)).toBe("[redacted]");
});

test("a random key is no placeholder, whatever words stand beside it", () => {
  for (let seed = 0; seed < 2000; seed++) {
    const random = createHash("sha512").update(String(seed)).digest("base64url");
    const letters = random.replace(/[-_]/g, "");
    const keys = [
      `glpat-${random.slice(0, 20)}`,
      `ghp_${letters.slice(0, 36)}`,
      `AKIA${letters.slice(0, 16).toUpperCase()}`,
    ];
    const word = ["", "-example", "_your_key_here", "xxxxxxxx"][seed % 4];
    for (const key of keys) expect(text(key + word)).not.toContain(key);
  }
});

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
