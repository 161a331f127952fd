import { mendStream } from "./mend-stream.ts";

/** The longest real replies come to about half of this, sent a token to an event. */
const MAX_RESPONSE_BYTES = 64 * 2 ** 20;

class EndlessResponse extends Error {
  override readonly name = "EndlessResponse";
}

/** The provider packages hold an event until it ends, so one that never does is seen only here. */
export const boundedFetch: typeof fetch = async (input, init) => {
  const response = await fetch(input, init);
  if (!response.body) return response;
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, output): void {
      bytes += chunk.length;
      if (bytes > MAX_RESPONSE_BYTES) throw new EndlessResponse();
      output.enqueue(chunk);
    },
  });
  const body = response.body.pipeThrough(counter);
  return new Response(response.ok ? mendStream(response.url, body) : body, response);
};

/** Whether the bound caused this error, however a package has wrapped it. */
export function isEndless(error: unknown): boolean {
  return error instanceof EndlessResponse || (error instanceof Error && isEndless(error.cause));
}
