import { type Content, h } from "../transcript/html/markup.ts";

/** The server's address. The script is one folder below it, whatever path a proxy puts in front. */
export const server = new URL("..", import.meta.url).href;

export const main = document.querySelector("main") as HTMLElement;
export const bar = document.querySelector("#bar") as HTMLElement;

const written = new WeakMap<Element, string>();

/** The one place where markup enters the page. What the reader has unfolded stays so. */
export function fill(element: Element, content: Content): void {
  const { source } = h`${content}`;
  if (written.get(element) === source) return;
  written.set(element, source);
  const open = [...element.querySelectorAll("details")].map((details) => details.open);
  element.innerHTML = source;
  if (!open.includes(true)) return;
  for (const [index, details] of element.querySelectorAll("details").entries()) details.open ||= open[index] ?? false;
}

export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
