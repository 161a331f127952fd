import { expect, test } from "vitest";
import { withoutSetup } from "../../src/git/subtract.ts";
import { tempFolder } from "../support/git.ts";
import { served } from "./server.ts";

const lines = (first, last) => `${first}\n2\n3\n4\n5\n${last}\n`;

test.for([
  ["what setup alone changed stays out", { a: "setup\n", made: "x" }, { b: "new\n" }, { b: "new\n" }],
  ["an edit beside setup's is carried over", { a: lines("setup", 6) }, { a: lines("setup", 7) }, { a: lines(1, 7) }],
  ["an edit on top of setup's goes whole", { a: lines("setup", 6) }, { a: lines("own", 6) }, { a: lines("own", 6) }],
  ["a file that setup made and the agent changed is added", { made: "1" }, { made: "2" }, { made: "2" }],
  [
    "a file whose line endings git converts goes as git would commit it, and others still merge",
    { "a.cs": "1\n2\n", a: lines("setup", 6) },
    { "a.cs": "1\n3\n", a: lines("setup", 7) },
    { "a.cs": "1\n3\n", a: lines(1, 7) },
  ],
])("%s", async ([, bySetup, byAgent, expected]) => {
  const { remote, open } = await served({ a: lines(1, 6), "a.cs": "1\r\n2\r\n" });
  const mirror = await open();
  await mirror.fetch(["refs/heads/main"]);
  const stage = await mirror.stage(tempFolder());
  const treeWith = (base, files) => stage.withFiles(base, new Map(Object.entries(files)));
  const from = await treeWith(remote.commit, bySetup);

  expect(await withoutSetup(stage, { from, to: await treeWith(from, byAgent) }, remote.commit)).toEqual({
    from: await treeWith(remote.commit, {}),
    to: await treeWith(remote.commit, expected),
  });
});
