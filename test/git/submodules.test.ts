import { once } from "node:events";
import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openMirror } from "../../src/git/mirror.ts";
import { createRepository, git, tempFolder } from "../support/git.ts";

test("a submodule's remote, which would demand a login, is never contacted", async () => {
  const hits = [];
  const remote = createServer((request, response) => {
    hits.push(request.url);
    response.writeHead(401, { "www-authenticate": "Basic" }).end();
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void remote.close());
  await once(remote, "listening");
  const url = `http://127.0.0.1:${remote.address().port}/lib.git`;
  const origin = createRepository({ ".gitmodules": `[submodule "lib"]\n  path = lib\n  url = ${url}\n` });
  git(origin.folder, "update-index", "--add", "--cacheinfo", `160000,${"a".repeat(40)},lib`);
  git(origin.folder, "commit", "--quiet", "--message=Add a submodule");

  const folder = tempFolder();
  const mirror = await openMirror({
    folder: join(folder, "mirror"),
    url: origin.folder,
    token: async () => "dummy",
    env: process.env,
  });
  const ref = git(origin.folder, "symbolic-ref", "HEAD");
  await mirror.checkout((await mirror.fetch([ref])).get(ref), join(folder, "workspace"));
  expect(readdirSync(join(folder, "workspace", "lib"))).toEqual([]);
  expect(hits).toEqual([]);
});
