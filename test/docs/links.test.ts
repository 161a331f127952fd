import { existsSync } from "node:fs";
import { posix } from "node:path";
import { expect, test } from "vitest";
import { namesIn, nodesOf, PAGES, plainText, read, sourceOf } from "./manual.ts";

/** As GitHub makes them from headings. */
function anchorsOf(page) {
  const headings = PAGES.get(page)?.nodes.filter(({ type }) => type === "heading") ?? [];
  const slug = (text) => text.toLowerCase().replace(/[^\w -]/g, "");
  return headings.map((heading) => slug(plainText(heading)).replaceAll(" ", "-"));
}

const pictures = nodesOf("html").flatMap(({ page, value }) =>
  namesIn(value, /src="([^"]+)"/g).map((url) => ({ page, url })),
);
const links = [...nodesOf("link", "image"), ...pictures]
  .filter(({ url }) => !/^https?:/.test(url))
  .map(({ page, url }) => {
    const [path, anchor] = url.split("#");
    return { page, url, anchor, target: path ? posix.join(posix.dirname(page), path) : page };
  });

/** What the pattern finds in the manual's code, whether inline or in a block. */
function inCode(pattern) {
  const found = nodesOf("inlineCode", "code").flatMap(({ page, value }) =>
    namesIn(value, pattern).map((name) => ({ page, name })),
  );
  expect(found).not.toEqual([]);
  return found;
}

test("every link leads to a file, and to a heading where it names one", () => {
  const isBroken = ({ target, anchor }) => !existsSync(target) || (anchor && !anchorsOf(target).includes(anchor));
  expect(links.filter(isBroken).map(({ page, url }) => `${page}: ${url}`)).toEqual([]);
});

test("the README links to every page", () => {
  const linked = links.filter(({ page }) => page === "README.md").map(({ target }) => target);
  expect([...PAGES.keys()].filter((page) => !linked.includes(page))).toEqual(["README.md"]);
});

/** Paths in the examples, which are of the reader's repository. */
const IMAGINED = ["src/a.ts", "src/greet.py", "src/price.py"];

test("every path into the source exists", () => {
  const paths = inCode(/(?<![\w./-])((?:src|test|queue|action|scripts|bench|examples|schema|\.ci)\/[\w./-]*[\w/])/g);
  const exists = (path) => existsSync(path) || existsSync(`${path}.ts`);
  expect(paths.filter(({ name }) => !exists(name) && !IMAGINED.includes(name))).toEqual([]);
});

test("every npm script exists", () => {
  const { scripts } = JSON.parse(read("package.json"));
  expect(inCode(/\bnpm run ([\w:-]+)/g).filter(({ name }) => !Object.hasOwn(scripts, name))).toEqual([]);
});

test("every page that the product sends people to exists", () => {
  const pages = namesIn(sourceOf("src", "action") + read("compose.yml"), /\b(docs\/[\w-]+\.md)/g);
  expect(pages).not.toEqual([]);
  expect(pages.filter((page) => !PAGES.has(page))).toEqual([]);
});
