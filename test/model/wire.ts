import { once } from "node:events";
import { createServer, type IncomingHttpHeaders } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { crc32 } from "node:zlib";
import { onTestFinished } from "vitest";

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  body: string | Buffer;
}

/** A server that gives exact bytes and keeps exact requests, for what aimock cannot say or rewrites. */
export async function serve(...answers: Answer[]) {
  const requests: { url?: string; headers: IncomingHttpHeaders; body: ReturnType<typeof JSON.parse> }[] = [];
  const server = createServer(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, body: JSON.parse(await text(request)) });
    const { status = 200, headers, body } = answers.shift() ?? { status: 400, body: "Unexpected request" };
    response.writeHead(status, headers).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = {
    OPENAI_BASE_URL: url,
    OPENAI_API_KEY: "dummy-openai-key",
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: "dummy-anthropic-key",
    AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
    AWS_BEARER_TOKEN_BEDROCK: "dummy-bedrock-token",
    AWS_EC2_METADATA_DISABLED: "true",
  };
  return { url, env, requests };
}

export function refusal(status: number, error: object, headers?: Record<string, string>): Answer {
  return { status, headers, body: JSON.stringify({ error }) };
}

export function events(...data: object[]): Answer {
  return { body: data.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("") };
}

/** AWS's binary event stream. Each entry is `{ eventType: payload }`. */
export function awsEvents(...data: Record<string, object>[]): Answer {
  const word = (value: number) => Buffer.from(value.toString(16).padStart(8, "0"), "hex");
  const checked = (bytes: Buffer) => Buffer.concat([bytes, word(crc32(bytes))]);
  const header = (name: string, value: string) =>
    Buffer.from([name.length, ...Buffer.from(name), 7, 0, value.length, ...Buffer.from(value)]);
  const frames = data.flatMap(Object.entries).map(([type, payload]) => {
    const kind = type.endsWith("Exception") ? "exception" : "event";
    const headers = Buffer.concat([header(":message-type", kind), header(`:${kind}-type`, type)]);
    const body = Buffer.from(JSON.stringify(payload));
    const prelude = checked(Buffer.concat([word(16 + headers.length + body.length), word(headers.length)]));
    return checked(Buffer.concat([prelude, headers, body]));
  });
  return { body: Buffer.concat(frames) };
}
