import { once } from "node:events";
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";

export interface Exchange {
  readonly path: string;
  readonly sent: string;
  status?: number;
  answer: string;
}

export interface Llama {
  /** The address of a relay, which keeps what passes through it. */
  readonly url: string;
  readonly exchanges: Exchange[];
  close(): Promise<void>;
}

/** Starts llama-server with these arguments, behind a relay that changes nothing. */
export async function startLlama(words: readonly string[]): Promise<Llama> {
  const spare = createServer();
  const port = await listen(spare);
  await once(spare.close(), "close");
  const origin = `http://127.0.0.1:${port}`;
  const llama = execa("llama-server", [...words, "--host", "127.0.0.1", "--port", String(port)], { reject: false });
  let ended: string | undefined;
  void llama.then(({ message }) => (ended = message ?? "llama-server ended."));
  while (!(await fetch(`${origin}/health`).catch(() => undefined))?.ok) {
    if (ended) throw new Error(ended);
    await sleep(200);
  }

  const exchanges: Exchange[] = [];
  async function relay(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = incoming.url ?? "";
    const exchange: Exchange = { path, sent: await text(incoming), answer: "" };
    exchanges.push(exchange);
    const outgoing = request(origin + path, { method: "POST", headers: { "content-type": "application/json" } });
    response.on("close", () => outgoing.destroy());
    const [answer] = (await once(outgoing.end(exchange.sent), "response")) as [IncomingMessage];
    exchange.status = answer.statusCode;
    answer.setEncoding("utf8").on("data", (piece: string) => (exchange.answer += piece));
    answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
  }
  const server = createServer((incoming, response) => relay(incoming, response).catch(() => response.destroy()));

  return {
    url: `http://127.0.0.1:${await listen(server)}/v1`,
    exchanges,
    async close() {
      server.close().closeAllConnections();
      llama.kill();
      await llama;
    },
  };
}

/** The tokens that the server says it read and wrote, in any of its three dialects. */
export function tokensOf({ answer }: Exchange): number {
  const last = (name: string): number =>
    Number([...answer.matchAll(new RegExp(`"${name}":(\\d+)`, "g"))].at(-1)?.[1] ?? 0);
  return last("total_tokens") || last("input_tokens") + last("cache_read_input_tokens") + last("output_tokens");
}

async function listen(server: Server): Promise<number> {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return (server.address() as AddressInfo).port;
}
