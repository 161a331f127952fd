// Read-only views of the repository's threads. They run in the worker, which holds the token.

import { z } from "zod";
import { statusOf } from "../../github/api/errors.ts";
import { QueryError } from "../../github/api/search.ts";
import { visible } from "../../github/text/markdown.ts";
import type { GitHub } from "../../github/types.ts";
import { element } from "../../session/element.ts";
import { outlast } from "../../session/outage.ts";
import { defineTool, type Tool, ToolError } from "../../tools/tool.ts";
import { newest, quoteRemark, quoteThread, writersAmong } from "../briefing/quotes.ts";
import readDescription from "./github-read.md?raw";
import searchDescription from "./github-search.md?raw";

/** GitHub's own limit. */
const MAX_QUERY_CHARS = 256;

export function githubTools(github: GitHub): Tool[] {
  const read = defineTool({
    name: "github_read",
    description: readDescription,
    input: z.object({ number: z.int().min(1), diff: z.boolean().optional() }),
    permission: "github",
    writes: false,
    repeatable: true,
    title: ({ number }) => `#${number}`,
    needs: async ({ number }) => [{ permission: "github", subject: String(number), always: "*" }],
    run: async ({ number, diff = false }, { signal }) => ({
      output: await outlast({ signal }, () => readThread(github, number, diff)).catch(explain),
    }),
  });
  const search = defineTool({
    name: "github_search",
    description: searchDescription,
    input: z.object({ query: z.string().trim().min(1).max(MAX_QUERY_CHARS) }),
    permission: "github",
    writes: false,
    repeatable: true,
    title: ({ query }) => query,
    needs: async ({ query }) => [{ permission: "github", subject: query, always: "*" }],
    run: async ({ query }, { signal }) => ({
      output: await outlast({ signal }, () => listMatches(github, query)).catch(explain),
    }),
  });
  return [read, search];
}

async function readThread(github: GitHub, number: number, diff: boolean): Promise<string> {
  const thread = await github.thread(number);
  const [discussion, changes] = await Promise.all([github.discussion(thread), thread.pull && github.fileDiffs(number)]);
  const { remarks, omitted } = newest(discussion);
  const writers = await writersAmong(github, [thread.author, ...remarks.toReversed().map(({ author }) => author)]);
  const quotes = [
    quoteThread(thread, writers).text,
    ...(omitted > 0 ? [`(${omitted} earlier comments are left out.)`] : []),
    ...remarks.map((remark) => quoteRemark(remark, writers).text),
  ];
  if (!changes) return quotes.join("\n\n");

  const files = changes.files.flatMap(({ path, status, additions, deletions, patch }) => [
    `${path} (${status}, +${additions} -${deletions})`,
    ...(diff && patch ? [patch] : []),
  ]);
  if (changes.more) files.push("(Further files are left out.)");
  const trust = thread.pull?.fork && "untrusted";
  return [...quotes, element("changed-files", { trust }, files.join("\n"))].join("\n\n");
}

async function listMatches(github: GitHub, query: string): Promise<string> {
  const lines = (await github.searchThreads(query)).map(
    ({ number, state, kind, author, updatedAt, title }) =>
      `#${number} (${state} ${kind} by ${author}, ${updatedAt.slice(0, 10)}) ${visible(title)}`,
  );
  if (lines.length === 0) return "Nothing matches. Try fewer words.";
  return element("search-results", { trust: "untrusted" }, lines.join("\n"));
}

function explain(cause: Error): never {
  if (cause instanceof QueryError) throw new ToolError(cause.message, { cause });
  const status = statusOf(cause);
  if (status === 404 || status === 410) {
    throw new ToolError("This repository has no such issue or pull request. Find it with github_search.", { cause });
  }
  if (status === 422) throw new ToolError("GitHub does not accept this query. Check its qualifiers.", { cause });
  throw new ToolError(`GitHub did not answer (${cause.message}). Try again later, or carry on without it.`, { cause });
}
