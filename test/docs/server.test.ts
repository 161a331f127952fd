import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { QUEUE_NAMES } from "../../queue/backend.ts";
import { apiRoutes } from "../../src/server/api/routes.ts";
import { readSettings } from "../../src/server/settings.ts";
import { codeIn, namesIn, nodesOf, PAGES, section, sourceOf, tableRows } from "./manual.ts";

const manual = [...PAGES.values()].map(({ text }) => text).join("\n");

describe("the environment", () => {
  const source = sourceOf("src", "queue", "action");
  const rows = tableRows(section("docs/app.md", "Environment"));
  const listed = rows.flatMap(([names]) => codeIn(names));

  test("the App's table has every variable that the server reads, and none that nothing reads", () => {
    const read = new Set();
    readSettings(new Proxy({}, { get: (_, name) => void read.add(name) }), "all");
    // OpenTelemetry's variables have a standard of their own, which the page on monitoring refers to.
    expect([...read].filter((name) => !listed.includes(name) && !name.startsWith("OTEL_"))).toEqual([]);
    expect(listed.filter((name) => !new RegExp(`(?:read\\(|read, )"${name}"|env\\.${name}\\b`).test(source))).toEqual(
      [],
    );
  });

  test("setting a variable to its documented default changes nothing", () => {
    const defaults = rows.flatMap(([names, values]) => codeIn(values).map((value, at) => [codeIn(names)[at], value]));
    expect(defaults).not.toEqual([]);
    expect(readSettings(Object.fromEntries(defaults), "all")).toEqual(readSettings({}, "all"));
  });

  test("the manual and the source name the same variables of Countersign's own", () => {
    const OWN = /\b(COUNTERSIGN_[A-Z_]+)/g;
    expect(namesIn(manual, OWN)).toEqual(namesIn(source, OWN));
  });

  test("the page on models names every variable that a provider reads", () => {
    const read = namesIn(sourceOf("src/model"), /etting\(env, "(\w+)"/g);
    expect(read).not.toEqual([]);
    expect(read.filter((name) => !PAGES.get("docs/models.md").text.includes(`\`${name}\``))).toEqual([]);
  });
});

test("the page on the API lists exactly its routes", () => {
  const api = apiRoutes({ settings: {}, database: {}, closing: new AbortController().signal });
  const served = api.openAPIRegistry.definitions.flatMap(({ route }) =>
    route ? [`${route.method.toUpperCase()} ${route.path}`] : [],
  );
  const under = (heading, prefix) =>
    tableRows(section("docs/api.md", heading)).flatMap(([paths]) => codeIn(paths).map((path) => prefix + path));
  const documented = [
    ...under("Reading", "GET /api/"),
    ...under("Writing", "POST /api/sessions/{id}/"),
    codeIn(section("docs/api.md", "The event stream"))[0],
  ];
  expect(documented.sort()).toEqual(served.sort());
});

test("the page on the architecture names every queue and every folder of the source", () => {
  const folders = readdirSync("src", { withFileTypes: true }).filter((entry) => entry.isDirectory());
  const listed = tableRows(section("docs/architecture.md", "Folders")).flatMap(([names]) => codeIn(names));
  expect(listed).toEqual(expect.arrayContaining(folders.map(({ name }) => `src/${name}`)));
  const inline = nodesOf("inlineCode").filter(({ page }) => page === "docs/architecture.md");
  expect(inline.map(({ value }) => value)).toEqual(expect.arrayContaining([...QUEUE_NAMES]));
});
