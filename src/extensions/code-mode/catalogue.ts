import { abridge } from "../../session/shorten.ts";
import { describeTool } from "../../tools/registry.ts";
import type { Tool } from "../../tools/tool.ts";
import type { Listing } from "./protocol.ts";
import { typeOf } from "./signature.ts";

/** 2,000 tokens. Signatures are denser than prose, so this reckons three bytes to one. */
const BUDGET_BYTES = 6_000;
const SUMMARY_CHARS = 160;
const LISTING_CHARS = 4_000;
const SERVERS_CHARS = 1_000;

export interface ServerTool {
  readonly server: string;
  /** As its server calls it. */
  readonly name: string;
  readonly tool: Tool;
}

interface Catalogue {
  /** One for each tool, in the order given. */
  readonly listings: readonly Listing[];
  /** What the model is told at every step. */
  readonly advertised: string;
}

export function catalogueOf(tools: readonly ServerTool[]): Catalogue {
  const taken = new Set<string>();
  const counts = new Map<string, number>();
  const entries = tools.map((each) => {
    const server = identifier(each.server);
    let name = identifier(each.name);
    while (taken.has(`${server}.${name}`)) name += "_";
    taken.add(`${server}.${name}`);
    const rank = counts.get(server) ?? 0;
    counts.set(server, rank + 1);

    const { description, inputSchema } = describeTool(each.tool);
    const about = description.replaceAll(/\s+/g, " ");
    const line = (notes: boolean, comment: string): string =>
      `tools.${server}.${name}(${typeOf(inputSchema, notes)})${comment && ` // ${comment}`}`;
    const brief = line(false, abridge(about, SUMMARY_CHARS));
    return { rank, brief, listing: { server, name, text: abridge(line(true, about), LISTING_CHARS) } };
  });

  const servers = abridge([...counts].map(([server, count]) => `${server} (${count})`).join(", "), SERVERS_CHARS);
  const rest = `Not all are listed. Use search for the others. Servers, and how many tools each has: ${servers}`;
  let room = BUDGET_BYTES - Buffer.byteLength(rest);
  const shown = new Set<unknown>();
  // The servers take turns, so that a large one cannot crowd out the others.
  for (const entry of entries.toSorted((a, b) => a.rank - b.rank)) {
    const bytes = Buffer.byteLength(entry.brief) + 1;
    if (bytes > room) continue;
    room -= bytes;
    shown.add(entry);
  }
  const lines = entries.filter((entry) => shown.has(entry)).map(({ brief }) => brief);
  return {
    listings: entries.map(({ listing }) => listing),
    advertised: [...lines, ...(lines.length < entries.length ? [rest] : [])].join("\n"),
  };
}

function identifier(name: string): string {
  return name.replaceAll(/[^\w$]/g, "_").replace(/^(?=\d|$)/, "_");
}
