import { z } from "zod";
import type { Need } from "../permission/rule.ts";
import type { Web } from "../sandbox/egress/web.ts";
import { defineTool, type Tool, type ToolContext, ToolError } from "./tool.ts";
import { htmlConverter } from "./web/html.ts";
import { networkNeed, online } from "./web/online.ts";
import { FORMATS, type Format, presentPage } from "./web/page.ts";
import description from "./webfetch.md?raw";

const DEFAULT_SECONDS = 30;
const MAX_SECONDS = 120;
const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

const ACCEPT: Record<Format, string> = {
  markdown: "text/markdown, text/html;q=0.9, */*;q=0.8",
  text: "text/plain, text/html;q=0.9, */*;q=0.8",
  html: "text/html, */*;q=0.8",
};

export function webfetchTool(web: Web): Tool {
  const convert = htmlConverter();
  return defineTool({
    name: "webfetch",
    description,
    input: z.object({
      url: z.string().trim().min(1),
      format: z.enum(FORMATS).optional(),
      timeout: z.number().positive().optional(),
    }),
    permission: "webfetch",
    writes: false,
    title: ({ url }) => url,

    async needs(input) {
      const url = parseUrl(input.url);
      return [urlNeed(url), networkNeed(url)];
    },

    run({ url: text, format = "markdown", timeout = DEFAULT_SECONDS }, context) {
      const first = parseUrl(text);
      const headers = { accept: ACCEPT[format], "user-agent": "countersign" };
      const limit = { seconds: Math.min(timeout, MAX_SECONDS), advice: "Check the URL, or use another source." };
      return online(context, limit, async (signal) => {
        let url = first;
        for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
          const response = await web.fetch(url, { headers, signal });
          const location = REDIRECTS.includes(response.status) && response.headers.get("location");
          if (!location) return presentPage(response, { url, format, convert, signal });
          await response.body?.cancel();
          url = parseUrl(location, url);
          if (!mayFollow(url, first, context)) {
            return { output: `This redirects to ${url}, which is not allowed yet. If you need it, fetch that URL.` };
          }
        }
        throw new ToolError(`This redirects more than ${MAX_REDIRECTS} times. Use another source.`);
      });
    },
  });
}

/** The first host was allowed for this call, perhaps by an approval that the rules know nothing of. */
function mayFollow(url: URL, first: URL, context: ToolContext): boolean {
  return context.allows(urlNeed(url)) && (url.hostname === first.hostname || context.allows(networkNeed(url)));
}

function urlNeed(url: URL): Need {
  return { permission: "webfetch", subject: url.href, always: `${url.origin}/*` };
}

/** Gives one spelling, which is both judged and fetched, so that `/%61dmin` does not slip past a rule for `/admin`. */
function parseUrl(text: string, from?: URL): URL {
  const subject = from ? "The target of its redirect" : "The URL";
  const url = URL.canParse(text, from?.href) ? new URL(text, from) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new ToolError(`${subject} is not a web address. Give one that starts with https:// or http://.`);
  }
  if (url.username || url.password) throw new ToolError(`${subject} holds a login. Only public pages are fetched.`);
  const { subject: host } = networkNeed(url);
  url.hostname = host.includes(":") ? `[${host}]` : host;
  url.pathname = url.pathname.replace(/%[0-7][\da-f]/gi, (escaped) => {
    const character = decodeURIComponent(escaped);
    return /[\w.~-]/.test(character) ? character : escaped;
  });
  url.hash = "";
  return url;
}
