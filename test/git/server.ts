import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { openMirror } from "../../src/git/mirror.ts";
import { createRepository, git, gitEnv, tempFolder } from "../support/git.ts";

/** A repository behind `git http-backend`, which takes only the token that was issued last. */
export async function served(files = { a: "a\n" }, env = {}) {
  const origin = createRepository(files);
  git(origin.folder, "config", "receive.denyCurrentBranch", "ignore");
  const remote = { ...origin, token: "", issued: 0, intercept: undefined };

  const server = createServer(async (request, response) => {
    if (remote.intercept?.(request, response)) return;
    if (request.headers.authorization !== `Basic ${btoa(`x-access-token:${remote.token}`)}`) {
      return response.writeHead(401, { "www-authenticate": "Basic" }).end();
    }
    const [path, query = ""] = request.url.split("?");
    const backend = spawn("git", ["http-backend"], {
      env: {
        ...gitEnv,
        GIT_PROJECT_ROOT: origin.folder,
        GIT_HTTP_EXPORT_ALL: "1",
        GIT_PROTOCOL: request.headers["git-protocol"],
        HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
        CONTENT_TYPE: request.headers["content-type"],
        REQUEST_METHOD: request.method,
        REMOTE_USER: "app",
        PATH_INFO: path.replace("/project.git", "/.git"),
        QUERY_STRING: query,
      },
    });
    request.pipe(backend.stdin);
    const reply = await buffer(backend.stdout);
    const end = reply.indexOf("\r\n\r\n");
    const lines = reply.toString("latin1", 0, end).split("\r\n");
    response.writeHead(200, Object.fromEntries(lines.map((line) => line.split(": ")))).end(reply.subarray(end + 4));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());

  const options = {
    folder: join(tempFolder(), "owner/project.git"),
    url: `http://127.0.0.1:${server.address().port}/project.git`,
    env: { PATH: process.env.PATH, ...env },
    async token() {
      remote.token = `dummy-token-${++remote.issued}`;
      return remote.token;
    },
  };
  return { remote, options, open: () => openMirror(options) };
}
