// The operator's search service: an MCP server, spoken to over streamable HTTP.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { CallToolResultSchema, McpError } from "@modelcontextprotocol/sdk/types.js";
import { type Web, WebError } from "../../sandbox/egress/web.ts";

/** Anything shorter is a setting, and masking it would spoil the results. */
const MIN_SECRET_LENGTH = 8;

export interface SearchService {
  readonly url: string;
  readonly headers: { readonly [name: string]: string };
}

/** Each call has a connection of its own, so a run holds nothing open between searches. */
export async function callService(
  service: SearchService,
  web: Web,
  params: { name: string; arguments: Record<string, unknown> },
  signal: AbortSignal,
): Promise<{ text: string; failed: boolean }> {
  const url = new URL(service.url);
  const transport = new StreamableHTTPClientTransport(url, {
    requestInit: { headers: service.headers },
    // The target is ignored, so that nothing the service says can send the operator's headers elsewhere.
    fetch: (_target, { method, headers, body } = {}) =>
      web.fetch(url, { method, headers: Object.fromEntries(new Headers(headers)), body: body?.toString(), signal }),
  });
  const client = new Client({ name: "countersign", version: "1" });
  try {
    await client.connect(transport, { signal });
    const { content, isError } = await client.request({ method: "tools/call", params }, CallToolResultSchema, {
      signal,
    });
    const text = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n\n");
    return { text: masked(text, service), failed: isError === true };
  } catch (cause) {
    if (cause instanceof McpError && !signal.aborted) return { text: masked(cause.message, service), failed: true };
    if (!(cause instanceof StreamableHTTPError)) throw cause;
    const answer = cause.code && cause.code > 0 ? `status ${cause.code}` : "something other than MCP";
    throw new WebError(`The service answered with ${answer}.`, { cause });
  } finally {
    await transport.terminateSession().catch(() => {});
    await client.close();
  }
}

/** A service may quote the key that it was sent, in a header or in its address. */
function masked(text: string, { url, headers }: SearchService): string {
  return [url, ...Object.values(headers), ...new URL(url).searchParams.values()]
    .flatMap((value) => value.split(" "))
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .reduce((rest, secret) => rest.replaceAll(secret, "[redacted]"), text);
}
