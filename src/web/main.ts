// The script of both pages. It runs in the browser, as dist/web/page.js.
import { h } from "../transcript/html/markup.ts";
import { fill, main } from "./dom.ts";
import { showOperator } from "./operator.ts";
import { showSession } from "./session.ts";
import { withToken } from "./token.ts";

function show(): Promise<void> {
  const id = /\/sessions\/([^/]+)$/.exec(location.pathname)?.[1];
  if (id === undefined) return withToken(showOperator);
  const link = new URLSearchParams(location.search).get("link");
  return link ? showSession(id, { link }) : withToken((token) => showSession(id, { token }));
}

show().catch((error: Error) => {
  const alert = main.appendChild(document.createElement("div"));
  fill(alert, h`<p class="card bad" role="alert">${error.message}</p>`);
  alert.scrollIntoView();
});
