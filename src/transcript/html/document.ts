import { type Content, h, type Markup } from "./markup.ts";

const TICK = "M8 17l5 5L24 10";
const ICON = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32"><rect width="32" height="32" rx="8" fill="#3b5bdb"/><path d="${TICK}" fill="none" stroke="#fff" stroke-width="4" stroke-linecap="round" stroke-linejoin="round"/></svg>`;

export interface Page {
  readonly title: string;
  readonly head: Content;
  /** What stands beside the name at the top. */
  readonly bar?: Content;
  readonly main?: Content;
}

/** The frame of every page. Its only image is a `data:` address. */
export function drawDocument({ title, head, bar, main }: Page): Markup {
  const icon = `data:image/svg+xml,${encodeURIComponent(ICON)}`;
  return h`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="referrer" content="no-referrer">
${head}
<title>${title} · Countersign</title>
<link rel="icon" href="${icon}">
</head>
<body>
<nav><h1><img src="${icon}" alt=""><span>Countersign</span></h1><div id="bar">${bar}</div></nav>
<main>${main}</main>
</body>
</html>
`;
}
