import { expect, onTestFinished, test } from "vitest";
import { connectGitHub } from "../../src/github/client.ts";
import { startCheckedGitHub } from "../support/fake-github.ts";

test("with a person's token, their own draft review is never deleted", async () => {
  const hub = await startCheckedGitHub();
  onTestFinished(() => hub.close());
  const repo = hub.createRepository({ files: { "a.txt": "a\n" } });
  const pull = repo.openPullRequest({ files: { "a.txt": "b\n" } });
  pull.review({ by: "maintainer", state: "PENDING", body: "Half written." });
  const token = hub.mintToken({ as: "maintainer" });
  const self = async () => ({ login: "maintainer" });
  const github = connectGitHub({ repository: repo, apiUrl: hub.url, token: async () => token, self });

  const review = { key: "review", commit: pull.head, body: "Fine.", comments: [] };
  await expect(github.ensureReview(pull.number, review)).rejects.toThrow(/pending review/);
  expect(pull.reviews()).toMatchObject([{ body: "Half written." }]);
});
