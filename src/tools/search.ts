import { z } from "zod";
import type { Web } from "../sandbox/egress/web.ts";
import { element } from "../session/element.ts";
import codeDescription from "./codesearch.md?raw";
import { defineTool, type Tool, ToolError } from "./tool.ts";
import { networkNeed, online } from "./web/online.ts";
import type { SearchService } from "./web/search-service.ts";
import webDescription from "./websearch.md?raw";

const LIMIT = { seconds: 25, advice: "The search service is not usable now: carry on without it." };

const codeQuery = z.object({ query: z.string().trim().min(1) });
const webQuery = codeQuery.extend({
  numResults: z.int().min(1).optional(),
  livecrawl: z.enum(["fallback", "preferred"]).optional(),
  type: z.enum(["auto", "fast", "deep"]).optional(),
  contextMaxCharacters: z.int().min(1).optional(),
});

/** `websearch` and `codesearch`, or nothing where the operator has named no service. */
export function searchTools(
  search: (SearchService & { readonly webTool: string; readonly codeTool: string }) | undefined,
  web: Web,
): Tool[] {
  if (!search) return [];
  const define = (name: string, description: string, input: z.ZodType<{ query: string }>, remote: string): Tool =>
    defineTool({
      name,
      description,
      input,
      permission: name,
      writes: false,
      title: ({ query }) => query,
      needs: async ({ query }) => [{ permission: name, subject: query, always: "*" }, networkNeed(new URL(search.url))],

      async run(query, context) {
        const { callService } = await import("./web/search-service.ts");
        const { text, failed } = await online(context, LIMIT, (signal) =>
          callService(search, web, { name: remote, arguments: query }, signal),
        );
        const output = element("search-results", { trust: "untrusted" }, text || "Nothing was found.");
        if (failed) throw new ToolError(`The search failed. Change the query, or carry on without it.\n${output}`);
        return { output };
      },
    });
  return [
    define("websearch", webDescription, webQuery, search.webTool),
    define("codesearch", codeDescription, codeQuery, search.codeTool),
  ];
}
