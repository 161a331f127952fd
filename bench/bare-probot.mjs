// Probot with a handler that does nothing: the least that answering a webhook can cost.
import { createServer } from "node:http";
import { createNodeMiddleware, createProbot } from "probot";

const app = (probot) => probot.on("issue_comment", () => {});
const server = createServer(
  await createNodeMiddleware(app, { probot: createProbot({ overrides: { baseUrl: process.env.GITHUB_API_URL } }) }),
);
server.listen(0, "127.0.0.1", () => console.log(`listening on http://127.0.0.1:${server.address().port}`));
