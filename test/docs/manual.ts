import { readdirSync, readFileSync } from "node:fs";
import { fromMarkdown } from "mdast-util-from-markdown";

export const read = (path) => readFileSync(path, "utf8");

function descendants(node) {
  return [node, ...(node.children ?? []).flatMap(descendants)];
}

/** The README and every page under docs/, by path. */
export const PAGES = new Map(
  ["README.md", ...readdirSync("docs").map((name) => `docs/${name}`)]
    .filter((path) => path.endsWith(".md"))
    .map((path) => [path, { text: read(path), nodes: descendants(fromMarkdown(read(path))) }]),
);

/** Every node of these types in the manual, each with its `page`. */
export function nodesOf(...types) {
  return [...PAGES].flatMap(([page, { nodes }]) =>
    nodes.filter(({ type }) => types.includes(type)).map((node) => ({ ...node, page })),
  );
}

export function plainText(node) {
  return descendants(node)
    .map(({ value }) => value ?? "")
    .join("");
}

/** The text from a heading up to the next one. */
export function section(page, heading) {
  const [, rest] = PAGES.get(page).text.split(`# ${heading}\n`);
  if (rest === undefined) throw new Error(`${page} has no heading "${heading}".`);
  return rest.split(/^#+ /m)[0];
}

/** The cells of each row in the text's first table, without its head. */
export function tableRows(text) {
  const table = text.split("\n\n").find((block) => block.trim().startsWith("|"));
  const cells = (line) => line.split(/(?<!\\)\|/).slice(1, -1);
  const rows = table.trim().split("\n").slice(2);
  return rows.map((line) => cells(line).map((cell) => cell.trim().replaceAll("\\|", "|")));
}

export const codeIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, code]) => code);

/** Every first group of the pattern in the text, once and sorted. */
export const namesIn = (text, pattern) => [...new Set([...text.matchAll(pattern)].map(([, name]) => name))].sort();

/** The text of all the TypeScript below these folders. */
export function sourceOf(...folders) {
  return folders
    .flatMap((folder) => readdirSync(folder, { recursive: true }).map((name) => `${folder}/${name}`))
    .filter((path) => path.endsWith(".ts"))
    .map(read)
    .join("\n");
}
