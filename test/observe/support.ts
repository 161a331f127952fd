import { text } from "node:stream/consumers";
import { serveLoopback } from "../support/loopback.ts";

/** The samples of a scrape, by name and labels as Prometheus writes them, without the prefix. */
export function samplesIn(scrape: string) {
  const lines = [...scrape.matchAll(/^countersign_(\S+) (\S+)$/gm)];
  return Object.fromEntries(lines.map(([, name, value]) => [name, Number(value)]));
}

export async function scrape(url: string) {
  return samplesIn(
    await (await fetch(`${url}/metrics`, { headers: { authorization: "Bearer dummy-metrics-token" } })).text(),
  );
}

/** Takes OTLP over HTTP. `spans` reads the JSON encoding. */
export async function startCollector(status = 200) {
  const bodies: string[] = [];
  const { url, requests } = await serveLoopback(async (request, response) => {
    bodies.push(await text(request));
    response.writeHead(status).end();
  });
  const spans = () =>
    bodies
      .flatMap((body) => JSON.parse(body).resourceSpans)
      .flatMap(({ scopeSpans }) => scopeSpans.flatMap((scope) => scope.spans))
      .map((span) => ({
        ...span,
        ms: Number(BigInt(span.endTimeUnixNano) - BigInt(span.startTimeUnixNano)) / 1e6,
        attributes: Object.fromEntries(span.attributes.map(({ key, value }) => [key, Object.values(value)[0]])),
      }));
  return { url, requests, bodies, spans };
}

/** Each span as its path from the root, sorted. */
export function pathsOf(spans) {
  const pathOf = ({ name, parentSpanId }) =>
    parentSpanId ? `${pathOf(spans.find(({ spanId }) => spanId === parentSpanId))} > ${name}` : name;
  return spans.map(pathOf).sort();
}
