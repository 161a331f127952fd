import { issueJson } from "../json/issues.ts";
import { page, type Routes } from "../rest.ts";
import { fullName, invalid, Refusal, type Thread } from "../state.ts";
import { authenticate } from "../tokens.ts";

export const searchRoutes: Routes = {
  "GET /search/issues"(call) {
    const token = authenticate(call.hub, call.credential);
    const terms = (call.query.q ?? "").toLowerCase().match(/(?:[^\s"]|"[^"]*")+/g) ?? [];
    if (!terms.some((term) => /^(?:is|type):(?:issue|pr|pull-request)$/.test(term))) {
      throw new Refusal(422, "Query must include 'is:issue' or 'is:pull-request'");
    }
    // As on GitHub, each further scope widens the search, and with none it covers all that the token reaches.
    const scopes = terms.filter((term) => /^(?:repo|org|user):/.test(term));
    const filters = terms.filter((term) => !scopes.includes(term));
    const threads = call.hub.repositories
      .filter((repository) => {
        const { login } = repository.owner;
        const names = [`repo:${fullName(repository)}`, `org:${login}`, `user:${login}`];
        const inScope = scopes.length === 0 || names.some((name) => scopes.includes(name.toLowerCase()));
        return inScope && token.reaches(repository);
      })
      .flatMap((repository) => repository.threads.toReversed())
      .filter((thread) => filters.every((term) => matches(thread, term)));
    const { json, headers } = page(call, threads, (thread) => ({
      ...issueJson(call.hub, thread),
      body: thread.body,
      score: 1,
    }));
    const summary = { total_count: threads.length, incomplete_results: false, search_type: "lexical" };
    return { headers, json: { ...summary, items: json } };
  },
};

function matches(thread: Thread, term: string): boolean {
  if (term.startsWith("-")) return !matches(thread, term.slice(1));
  const [, qualifier, rest = term] = /^([a-z-]+):(.+)$/.exec(term) ?? [];
  const value = rest.replaceAll('"', "");
  switch (qualifier) {
    case undefined:
      return [thread.title, thread.body, ...thread.comments.map(({ body }) => body)].some((text) =>
        text.toLowerCase().includes(value),
      );
    case "is":
    case "type":
    case "state":
      return [
        ...(thread.pull ? ["pr", "pull-request"] : ["issue"]),
        thread.closedAt ? "closed" : "open",
        thread.pull?.merge && "merged",
      ].includes(value);
    case "label":
      return thread.labels.some((label) => label.toLowerCase() === value);
    case "author":
      return thread.author.login.toLowerCase() === value;
    default:
      throw invalid("Search", `The qualifier ${qualifier} is not supported.`, "q");
  }
}
