import { text } from "node:stream/consumers";
import { serveLoopback } from "../support/loopback.ts";

/** The fake's API without its headers. Routes that match `missing` are a 404, and `revise` may change any answer. */
export async function front(github, { missing = /^$/, headers = {}, revise = (_key, value) => value }) {
  const asked = [];
  const { url } = await serveLoopback(async (incoming, outgoing) => {
    const { method } = incoming;
    const body = (await text(incoming)) || undefined;
    const route = `${method} ${incoming.url.split("?")[0]}`;
    asked.push(route);
    const answer = missing.test(route)
      ? Response.json({ message: "Not Found" }, { status: 404 })
      : await fetch(github.url + incoming.url, {
          method,
          body,
          headers: { authorization: incoming.headers.authorization },
        });
    const json = JSON.stringify(await answer.json(), revise);
    outgoing.writeHead(answer.status, { "content-type": "application/json", ...headers }).end(json);
  });
  return { asked, env: { GITHUB_API_URL: url } };
}
