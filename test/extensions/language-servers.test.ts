import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { installed, PYRIGHT, project } from "../support/languages.ts";

const SHAPES = `export interface Shape { area(): number }
export class Square implements Shape {
  area() { return twice(2); }
}
export function twice(n: number) { return n * 2; }
`;

test("TypeScript's own server is found in the project, answers every operation, and reports new errors", async () => {
  const { root, link, put, lsp, lspNeeds, step, write, warnings } = project(
    { lsp: true },
    {
      "my app/tsconfig.json": '{ "compilerOptions": { "lib": ["es5"], "types": [], "resolveJsonModule": true } }',
      "my app/shapes.ts": SHAPES,
      "my app/main.ts": '\uFEFFimport { twice } from "./shapes";\r\nexport function main() { return twice(1); }\r\n',
      "my app/secret.ts": 'import { twice } from "./shapes";\nexport const key = "hunter2";\ntwice(7);\n',
    },
  );
  mkdirSync(join(root, "node_modules/.bin"), { recursive: true });
  link("node_modules/typescript", installed("typescript"));
  link("node_modules/.bin/tsc", installed(".bin/tsc"));
  link("my app/alias.ts", "secret.ts");
  const [shapes, main] = ["my app/shapes.ts", "my app/main.ts"];

  expect(await lsp("goToDefinition", main, 2, 33)).toBe(
    `${shapes}:5:17 export function twice(n: number) { return n * 2; }`,
  );
  expect((await lsp("findReferences", shapes, 5, 17)).match(/^.*?:\d+:\d+/gm).sort()).toEqual([
    `${main}:1:10`,
    `${main}:2:33`,
    `${shapes}:3:19`,
    `${shapes}:5:17`,
  ]);
  expect(await lsp("hover", main, 2, 33)).toContain("twice(n: number): number");
  expect(await lsp("documentSymbol", shapes)).toContain("2:14 class Square\n  3:3 method area\n5:17 function twice");
  expect(await lsp("workspaceSymbol", main, null, null, "Squa")).toMatch(/^my app\/shapes.ts:2:\d+ class Square$/);
  expect(await lsp("goToImplementation", shapes, 1, 18)).toContain(`${shapes}:2:14 export class Square`);
  expect(await lsp("prepareCallHierarchy", shapes, 5, 17)).toBe(`${shapes}:5:17 function twice`);
  expect(await lsp("incomingCalls", shapes, 5, 17)).toBe(`${main}:2:33 function main\n${shapes}:3:19 method area`);
  expect(await lsp("outgoingCalls", main, 2, 17)).toBe(`${shapes}:5:17 function twice`);
  await expect(lsp("hover", main)).rejects.toThrow("needs line and character");
  await expect(lsp("hover", main, 9, 1)).rejects.toThrow("has no line 9");
  await expect(lsp("hover", main, 1, 99)).rejects.toThrow("only 33 characters");
  await expect(lsp("hover", "my app/gone.ts", 1, 1)).rejects.toThrow("is missing");
  await expect(lsp("hover", "my app", 1, 1)).rejects.toThrow("is a folder");
  await expect(lsp("hover", "notes.txt", 1, 1)).rejects.toThrow("No language server is installed for notes.txt");

  // Hidden files show neither directly, nor through a link, a type or an error.
  expect(await lspNeeds("my app/alias.ts")).toEqual(["lsp *", "read my app/secret.ts"]);
  expect(await lsp("workspaceSymbol", main, null, null, "key")).not.toMatch(/secret|alias/);
  for (const name of ["secret", "alias"]) {
    const told = await write(
      `my app/use-${name[0]}.ts`,
      `import { key } from "./${name}";\nexport const k: 1 = key;\n`,
    );
    expect(told).toContain("New errors");
    expect(told + (await lsp("hover", `my app/use-${name[0]}.ts`, 2, 21))).not.toContain("hunter2");
  }
  expect(await write("my app/secret.ts", 'export const key: 1 = "hunter3";')).toBe("Replaced my app/secret.ts.");

  // What a shell command broke is not the edit's doing. What the edit breaks in a file that was read is.
  await step("read", { filePath: main });
  put(shapes, `${SHAPES}export const old: string = 1;\n`);
  const patchText = `*** Begin Patch\n*** Update File: ${shapes}\n@@\n-export function twice(n: number) { return n * 2; }\n+\n+export function twice(n: 2) { return n * 2; }\n*** End Patch`;
  expect((await step("apply_patch", { patchText })).output.split("[New errors, from tsc:]\n")[1]).toBe(
    `${main}:2:39 Argument of type '1' is not assignable to parameter of type '2'.`,
  );
  expect(warnings).toEqual([]);
});

test("a server that sends errors unasked reports only the new ones, and only so many", async () => {
  const lsp = { pyright: { command: PYRIGHT, initialization: { disablePullDiagnostics: true } } };
  const { write, warnings } = project({ lsp }, { "a.py": "old: int = ''\n", "secret.py": "KEY = 'hunter2'\n" });
  expect(await write("a.py", "\n\nold: int = ''\n")).toBe("Replaced a.py.");
  expect(await write("a.py", "new: int = ''\nold: int = ''\n")).toMatch(/pyright:\]\na.py:1:12 Type .* "int".*$/);
  const told = await write("a.py", `from secret import KEY\nk: int = KEY\n${"nope\n".repeat(30)}`);
  expect(told).not.toContain("hunter2");
  expect(told.split("\n").slice(21)).toEqual(['a.py:21:1 "nope" is not defined', "[And 11 more in a.py.]"]);
  expect(warnings).toEqual([]);
});
