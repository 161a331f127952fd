import type { Connection } from "./connection.ts";
import { GHOST } from "./threads.ts";

const RESULTS_PER_KIND = 15;

/** Qualifiers that can only narrow a search. */
const NARROWING = new Set(
  `is state reason type in label milestone no author assignee mentions commenter involves reviewed-by review
   head base draft created updated closed merged comments linked sort`.split(/\s+/),
);
const SCOPE = /^\(*-?(?:repo|org|user|owner):/i;
const OPERATOR = /^(?:OR|AND|NOT)$/;

export interface Found {
  readonly number: number;
  readonly kind: "issue" | "pull request";
  readonly state: "open" | "closed" | "merged";
  readonly title: string;
  readonly author: string;
  /** ISO 8601. */
  readonly createdAt: string;
  readonly updatedAt: string;
}

export class QueryError extends Error {
  override readonly name = "QueryError";
}

/** The token may reach other repositories, so the query is rebuilt from safe parts, and the results are checked too. */
export async function searchThreads({ octokit, at }: Connection, query: string): Promise<Found[]> {
  const terms = (query.match(/(?:[^\s"]|"[^"]*")+/g) ?? []).flatMap(safeTerm);
  // With some tokens GitHub refuses to search both kinds at once.
  const kinds = terms.some((term) => /^(?:is|type):(?:issue|pr|pull-request)$/i.test(term))
    ? [[]]
    : [["is:issue"], ["is:pull-request"]];
  const name = `${at.owner}/${at.repo}`;
  const answers = await Promise.all(
    kinds.map((kind) => {
      const q = [`repo:${name}`, ...kind, ...terms].join(" ");
      return octokit.request("GET /search/issues", { q, per_page: RESULTS_PER_KIND });
    }),
  );
  return answers
    .flatMap(({ data }) => data.items)
    .filter((item) => item.repository_url.toLowerCase().endsWith(`/repos/${name.toLowerCase()}`))
    .map((item) => ({
      number: item.number,
      kind: item.pull_request ? "pull request" : "issue",
      state: item.pull_request?.merged_at ? "merged" : item.state === "closed" ? "closed" : "open",
      title: item.title,
      author: item.user?.login ?? GHOST,
      createdAt: item.created_at,
      updatedAt: item.updated_at,
    }));
}

function safeTerm(term: string): string[] {
  if (SCOPE.test(term) || OPERATOR.test(term)) {
    throw new QueryError(`Leave out ${term}. Only this repository is searched, and every term must match.`);
  }
  const [, minus = "", name = "", value = ""] = /^(-?)([a-z-]+):(.+)$/is.exec(term) ?? [];
  if (!NARROWING.has(name.toLowerCase())) return literal(term, /^(?!-?(?:or|and|not)$)-?[\p{L}\p{N}_]+$/iu);
  return literal(value, /^[\w.,*<>=@/-]+$/).map((safe) => `${minus}${name}:${safe}`);
}

/** Between quotation marks nothing is an operator, once whatever could end them is gone. */
function literal(text: string, harmless: RegExp): string[] {
  if (harmless.test(text)) return [text];
  const words = text.replace(/["\\\s\p{Pi}\p{Pf}]+/gu, " ").trim();
  return words ? [`"${words}"`] : [];
}
