import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startFakeGitHub } from "../../src/demo/github/server.ts";
import { watchSchemas } from "./github-schemas.ts";

/** A fake GitHub in a temporary folder, whose `verify()` also holds its traffic to GitHub's schemas. */
export async function startCheckedGitHub() {
  const folder = await mkdtemp(join(tmpdir(), "countersign-github-"));
  const github = await startFakeGitHub({ folder });
  const checkSchemas = watchSchemas(github);
  return {
    ...github,
    folder,
    verify() {
      try {
        github.verify();
      } finally {
        checkSchemas();
      }
    },
    async close() {
      await github.close();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
