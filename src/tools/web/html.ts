import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { Options } from "turndown";
import { oneAtATime } from "../../session/turns.ts";
import { ToolError } from "../tool.ts";

const MAX_MS = 15_000;
const MAX_HEAP_MB = 512;
const STYLE: Options = { headingStyle: "atx", bulletListMarker: "-" };

/** Of two rules for an element, the later holds. */
const PROGRAM = String.raw`
  const { parentPort, workerData: { library, style, html, format } } = require("node:worker_threads");
  const UNSEEN = ["script", "style", "noscript", "template", "iframe", "svg"];
  const service = new (require(library))(style);
  const rule = (filter, replacement) => service.addRule("", { filter, replacement });
  service.escape = (text) => text;
  if (format === "text") rule(() => true, (text, node) => (node.isBlock ? "\n\n" + text + "\n\n" : text));
  rule("br", () => "\n");
  rule(["th", "td"], (text) => " " + text.trim() + " |");
  rule("tr", (text) => "\n|" + text + "\n");
  rule((node) => node.nodeName === "IMG" && /^data:/i.test(node.getAttribute("src")), () => "");
  rule(UNSEEN, () => "");
  rule("sup", (text) => text && "^" + text);
  // The library's own rule needs a lone code element with plain line breaks, which highlighters seldom leave.
  rule("pre", (_, node) => {
    const code = codeIn(node, []).join("").trimEnd();
    if (format === "text") return "\n\n" + code + "\n\n";
    const longest = (code.match(/\x60+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
    const fence = "\x60".repeat(longest + 1);
    const [, language = ""] = /language-(\S+)/.exec(node.querySelector("code")?.className ?? "") ?? [];
    return "\n\n" + fence + language + "\n" + code + "\n" + fence + "\n\n";
  });
  function codeIn(parent, pieces) {
    for (let node = parent.firstChild; node; node = node.nextSibling) {
      if (node.nodeName === "#text") pieces.push(node.data);
      else if (node.nodeName === "BR") pieces.push("\n");
      else if (![...UNSEEN, "button"].includes(node.nodeName.toLowerCase())) codeIn(node, pieces);
      if (node.isBlock && pieces.at(-1)?.endsWith("\n") === false) pieces.push("\n");
    }
    return pieces;
  }
  parentPort.postMessage(service.turndown(html));
`;

export type HtmlConverter = (html: string, format: "markdown" | "text", signal: AbortSignal) => Promise<string>;

/** It takes one page at a time, so that a batch of fetches does not multiply the memory. */
export function htmlConverter(): HtmlConverter {
  const inTurn = oneAtATime();
  return (html, format, signal) => inTurn(() => convert(html, format, signal));
}

/** A page can be built to take for ever, so it is converted in a thread that can be ended, and other runs carry on. */
async function convert(html: string, format: "markdown" | "text", signal: AbortSignal): Promise<string> {
  signal.throwIfAborted();
  const library = createRequire(import.meta.url).resolve("turndown");
  const thread = new Worker(PROGRAM, {
    eval: true,
    env: {},
    execArgv: [],
    workerData: { library, style: STYLE, html, format },
    resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
  });
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(), MAX_MS);
  try {
    const [text] = await once(thread, "message", { signal: AbortSignal.any([signal, late.signal]) });
    return text;
  } catch (cause) {
    throw new ToolError('The page is too tangled to convert in time. Fetch it with format "html".', { cause });
  } finally {
    clearTimeout(timer);
    await thread.on("error", () => {}).terminate();
  }
}
