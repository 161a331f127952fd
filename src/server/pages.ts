import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { Hono } from "hono";
import { compress } from "hono/compress";
import { etag } from "hono/etag";
import { secureHeaders } from "hono/secure-headers";
import { drawDocument } from "../transcript/html/document.ts";
import { h } from "../transcript/html/markup.ts";
import { expiryOf, type Links } from "./links.ts";

const ASSETS = { "page.js": "text/javascript", "page.css": "text/css" };
const [NONE, SELF] = [["'none'"], ["'self'"]];

const guarded = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    scriptSrc: SELF,
    styleSrc: SELF,
    connectSrc: SELF,
    imgSrc: ["data:"],
    baseUri: NONE,
    formAction: NONE,
    frameAncestors: NONE,
  },
  // A session's address holds its link.
  referrerPolicy: "no-referrer",
  xFrameOptions: "DENY",
  // That is for whoever holds the certificate to decide.
  strictTransportSecurity: false,
});
const PRIVATE = { "cache-control": "no-store", "x-robots-tag": "noindex" };

/** The pages hold no data: their script reads it from the API. Addresses are relative, for a proxy that adds a path. */
export function pageRoutes(links: Links): Hono {
  const pages = new Hono();
  for (const [name, type] of Object.entries(ASSETS)) {
    pages.get(`/assets/${name}`, guarded, compress(), etag(), async (c) => {
      const text = await readFile(createRequire(import.meta.url).resolve(`#root/dist/web/${name}`), "utf8");
      return c.body(text, 200, { "content-type": `${type}; charset=utf-8`, "cache-control": "no-cache" });
    });
  }
  pages.get("/operator", guarded, (c) => c.html(shell("Runs", "."), 200, PRIVATE));
  pages.get("/operator/", (c) => c.redirect("../operator"));
  pages.get("/sessions/:id", guarded, async (c) => {
    const [id, link] = [c.req.param("id"), c.req.query("link")];
    if (link && !(await links.mayRead(id, link))) return c.html(refusal(id, link), 403, PRIVATE);
    return c.html(shell("Session", ".."), 200, PRIVATE);
  });
  return pages;
}

function shell(title: string, root: string): string {
  return drawDocument({
    title,
    head: h`<link rel="stylesheet" href="${root}/assets/page.css"><script type="module" src="${root}/assets/page.js"></script>`,
    main: h`<noscript><p class="card">This page needs JavaScript.</p></noscript>`,
  }).source;
}

/** It says nothing of whether the session exists. */
function refusal(id: string, link: string): string {
  const [title, cause] =
    /^\d{10}\./.test(link) && expiryOf(link) <= Date.now()
      ? ["This link has expired", "A link lasts for a week."]
      : ["This link does not open this session", "It was changed or cut short, or the session is now private."];
  return drawDocument({
    title,
    head: h`<link rel="stylesheet" href="../assets/page.css">`,
    main: h`<div class="card gate"><h2>${title}</h2>
<p>${cause} Take the one in the thread's newest status comment.</p>
<p><a href="./${encodeURIComponent(id)}">Open it as the operator</a></p></div>`,
  }).source;
}
