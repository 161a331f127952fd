import { z } from "zod";
import { listOf, matching, section } from "./fields.ts";

const NAME_FIX = "Write owner/name, such as acme/design-system. `*` stands for any text.";
const name = matching(/^[\w*-]+\/[\w.*-]+$/, NAME_FIX).toLowerCase();

const detailed = section(
  {
    name,
    repositories: listOf(name, NAME_FIX, 1).nullish(),
    token: matching(/^\S+$/, 'Write a reference to a token, such as "{env:LIBRARY_TOKEN}".').nullish(),
  },
  "Write owner/name, or a map such as { name: acme/design-system, repositories: [acme/shop] }.",
);
const entry = z.preprocess(
  (written) => (typeof written === "string" ? { name: written } : written),
  detailed.meta({ shorthand: "name" }),
);

/** Leave to read the repositories that `name` matches, for runs in those that `repositories` matches. */
export type PrivateRepository = z.output<typeof entry>;

export const repositorySettings = {
  base: matching(/^\S+$/, "Write a branch's name, such as develop. One that looks like a number needs quotes.")
    .nullish()
    .describe("The branch that an issue's work [starts from and targets](workspace.md#another-branch)."),
  private_repositories: listOf(entry, "Write a list, such as [acme/design-system].")
    .nullish()
    .describe(
      "Operator or owner only. [Other private repositories](workspace.md#other-private-repositories) that runs may read.",
    ),
};
