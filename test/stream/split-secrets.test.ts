import { expect, test } from "vitest";
import { createRedactor } from "../../src/transcript/redact.ts";

const PHRASE = "correct horse, bättery staple";
const LONG = Array.from({ length: 60 }, (_, index) => `word${index * 7}`).join(" ");
const redactor = createRedactor([PHRASE, LONG]);
const wrapped = (text) => Buffer.from(text).toString("base64").replace(/.{20}/g, "$&\n");
const key = `-----BEGIN RSA PRIVATE KEY-----\n${wrapped("not a real key ".repeat(6))}\n`;

/** What a watcher is shown as the text arrives in pieces of `size`, and what is still held back. */
function stream(text, size) {
  let [shown, held] = ["", ""];
  for (let at = 0; at < text.length; at += size) {
    held += text.slice(at, at + size);
    const settled = redactor.settled(held);
    [shown, held] = [shown + redactor.text(held.slice(0, settled)), held.slice(settled)];
  }
  return { shown, held };
}

test.each([
  ["a phrase", PHRASE],
  ["a long value", LONG],
  ["a token's shape", `ghp_${"a1".repeat(18)}`],
  ["a token that colour codes split", `ghp_a1a1\x1b[01;31m${"a1".repeat(16)}`],
  ["an escaped phrase", encodeURIComponent(PHRASE)],
  ["wrapped base64", wrapped(`user:${PHRASE}`)],
  ["a private key", `${key}-----END RSA PRIVATE KEY-----`],
  ["a private key that was cut off", key],
])("%s is masked wherever the stream splits it", (_, secret) => {
  const text = `It is ${secret} and no more! `;
  expect(redactor.text(text)).toContain("[redacted]");
  for (const size of [1, 3, 7, 50]) {
    const { shown, held } = stream(text, size);
    expect(shown + redactor.text(held)).toBe(redactor.text(text));
  }
});

test("a phrase that colour codes split is masked wherever the stream splits it", () => {
  for (const size of [1, 3, 7]) {
    const text = `It is ${PHRASE.replace("horse", "\x1b[31mhorse\x1b[m")}! That is all.`;
    expect(stream(text, size)).toEqual({ shown: "It is [redacted]! That is ", held: "all." });
  }
});

test("ordinary text is held back by a word at most", () => {
  expect(stream("The tests pass no", 4)).toEqual({ shown: "The tests pass ", held: "no" });
  expect(stream("テストは通ります", 2).held).toBe("");
});
