import { apiUrl, userJson, webUrl } from "../json/accounts.ts";
import { inRepository, page, type Routes } from "../rest.ts";
import { account } from "../state.ts";

export const historyRoutes: Routes = {
  "GET /repos/{owner}/{repo}/commits": inRepository((call) => {
    call.needs("contents");
    const { hub, repository } = call;
    const { sha: from = repository.defaultBranch, path } = call.query;
    const paths = path ? [path] : [];
    const log = repository.git.run(["log", "--format=%H %T %aI %an %s", "--end-of-options", from, "--", ...paths]);
    return page(call, log.split("\n").filter(Boolean), (line) => {
      const [sha, tree, date, name = "", ...subject] = line.split(" ");
      const url = `${apiUrl(hub, repository)}/commits/${sha}`;
      const signature = { name, email: `${name}@example.com`, date };
      const user = userJson(hub, account(hub, name));
      return {
        sha,
        url,
        node_id: `C_${sha}`,
        html_url: `${webUrl(hub, repository)}/commit/${sha}`,
        comments_url: `${url}/comments`,
        commit: {
          url,
          author: signature,
          committer: signature,
          message: subject.join(" "),
          comment_count: 0,
          tree: { sha: tree, url: `${apiUrl(hub, repository)}/git/trees/${tree}` },
        },
        author: user,
        committer: user,
        parents: [],
      };
    });
  }),
};
