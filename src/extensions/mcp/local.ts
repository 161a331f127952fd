import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { LocalServer } from "../../config/schema/mcp.ts";
import { type Channel, spawnIn } from "../../sandbox/channel.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { type Link, ServerError, type Watch } from "./link.ts";

/** Room for a file of 10 MiB, as base64. */
const MAX_MESSAGE_MIB = 16;
const STDERR_CHARS = 500;

/** A program in the sandbox, spoken to over its standard streams. */
export function localLink({ command, env, cwd }: LocalServer, sandbox: Sandbox): Link {
  return { transports: [(watch) => over(spawnIn(sandbox, { command, env, cwd }), watch)], secrets: () => [] };
}

function over(channel: Channel, watch: Watch): Transport {
  let closed = false;

  async function read(): Promise<string> {
    const buffer = new ReadBuffer({ maxBufferSize: MAX_MESSAGE_MIB * 2 ** 20 });
    for await (const chunk of channel.stdout as AsyncIterable<Buffer>) {
      watch.heard(0, chunk.length);
      buffer.append(chunk);
      for (let end = chunk.indexOf("\n"); end >= 0 && !closed; end = chunk.indexOf("\n", end + 1)) {
        try {
          const message = buffer.readMessage();
          if (message) transport.onmessage?.(message);
        } catch {
          // Many servers print a banner or a log among their messages.
          watch.heard(1, 0);
        }
      }
    }
    const { exitCode, stderr } = await channel.ended;
    return `It ended${exitCode === null ? "" : ` with exit code ${exitCode}`}. ${stderr.trim().slice(-STDERR_CHARS)}`;
  }

  const transport: Transport = {
    async start() {
      void read()
        .catch(() => `It sent a message of more than ${MAX_MESSAGE_MIB} MiB.`)
        .then((why) => watch.lost(new ServerError(why.trim())));
    },
    send: async (message) => void channel.stdin.write(serializeMessage(message)),
    async close() {
      closed = true;
      transport.onclose?.();
      await channel.kill();
    },
  };
  return transport;
}
