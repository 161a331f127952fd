import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { workspace } from "./workspace.ts";

function tree(root) {
  const entryAt = (path) => (statSync(path).isDirectory() ? "folder" : readFileSync(path, "latin1"));
  return Object.fromEntries(readdirSync(root, { recursive: true }).map((path) => [path, entryAt(join(root, path))]));
}

// A case has `before/`, a call, and either `after/` with `says.txt`, or `error.txt` if nothing may change.
describe.each([
  ["edits", "edit", (read) => JSON.parse(read("call.json"))],
  ["patches", "apply_patch", (read) => ({ patchText: read("patch.txt") })],
])("%s", (kind, tool, argumentsFrom) => {
  const cases = join("test/fixtures", kind);
  test.each(readdirSync(cases).filter((name) => !name.startsWith(".")))("%s", async (name) => {
    const at = (path) => join(cases, name, path);
    const read = (path) => readFileSync(at(path), "utf8");
    const before = tree(at("before"));
    const { root, put, output } = workspace();
    for (const [path, content] of Object.entries(before)) put(path, Buffer.from(content, "latin1"));

    const result = output(tool, argumentsFrom(read));
    const refused = existsSync(at("error.txt"));
    if (refused) await expect(result).rejects.toThrow(read("error.txt").trimEnd());
    else expect(await result).toContain(read("says.txt").trimEnd());
    expect(tree(root)).toEqual(refused ? before : tree(at("after")));
  });
});
