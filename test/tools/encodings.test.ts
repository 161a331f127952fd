import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { git } from "../support/git.ts";
import { project } from "../support/languages.ts";
import { workspace } from "./workspace.ts";

const utf16 = (text) => Buffer.from(text, "utf16le");
const latin1 = (text) => Buffer.from(text, "latin1");
const ATTRIBUTES = `*.le working-tree-encoding=UTF-16LE
*.marked working-tree-encoding=UTF-16
*.iso working-tree-encoding=ISO-8859-1
*.crlf text eol=crlf
*.auto text=auto
`;

/** Each with the file's extension, and a word that a tool may add to it. */
const ENCODINGS = {
  "UTF-8": ["txt", "né€", (text) => Buffer.from(text)],
  "UTF-8 under eol=crlf": ["crlf", "né€", (text) => Buffer.from(text)],
  "UTF-8 with a BOM, under text=auto": ["auto", "né€", (text) => Buffer.from(`\uFEFF${text}`)],
  "UTF-16LE with a BOM": ["txt", "né😀", (text) => utf16(`\uFEFF${text}`)],
  "UTF-16BE with a BOM": ["marked", "né😀", (text) => utf16(`\uFEFF${text}`).swap16()],
  "UTF-16LE by its attribute": ["le", "né😀", utf16],
  "Latin-1": ["txt", "new", latin1],
  "Latin-1 by its attribute": ["iso", "nèß", latin1],
};

const file = fc.record({
  endings: fc.oneof(
    fc.constantFrom("\n", "\r\n").map((ending) => Array(5).fill(ending)),
    fc.array(fc.constantFrom("\n", "\r\n"), { minLength: 5, maxLength: 5 }),
  ),
  changed: fc.integer({ min: 1, max: 4 }),
  mode: fc.constantFrom(0o644, 0o755, 0o600),
});

const wordsOf = ({ changed }, word) => ["café", "b", "c", "d", "e"].map((each, at) => (at === changed ? word : each));
const textOf = (words, endings) => words.map((word, at) => `${word} ${at}${endings[at] ?? "\n"}`).join("");

/** A changed line may end as it did, or as most lines do. */
function outcomes(each, word) {
  const usual = each.endings.filter((ending) => ending === "\n").length > 2 ? "\n" : "\r\n";
  return [each.endings, each.endings.with(each.changed, usual)].map((endings) => textOf(wordsOf(each, word), endings));
}

test("encoding, line endings and mode survive every tool that writes", async () => {
  const { root, call, output, put, bytes } = workspace({ ".gitattributes": ATTRIBUTES });
  git(root, "init", "--quiet");
  let files = 0;
  const tool = fc.constantFrom("write", "edit", "patch", "move", "delete and add");

  async function survives(encoding, how, each) {
    const [extension, word, encode] = ENCODINGS[encoding];
    const filePath = `${++files}.${extension}`;
    const target = how === "move" ? `moved-${filePath}` : filePath;
    put(filePath, encode(textOf(wordsOf(each, "old"), each.endings)));
    chmodSync(join(root, filePath), each.mode);
    expect(await output("read", { filePath })).toContain(`${each.changed + 1}: old ${each.changed}\n`.trimEnd());

    const content = textOf(wordsOf(each, word), []);
    const patch = (...lines) =>
      call("apply_patch", { patchText: ["*** Begin Patch", ...lines, "*** End Patch"].join("\n") });
    const hunk = ["@@", `-old ${each.changed}`, `+${word} ${each.changed}`];
    const added = content.replace(/^(?=.)/gm, "+").trimEnd();
    await {
      write: () => call("write", { filePath, content }),
      edit: () => call("edit", { filePath, oldString: "old", newString: word }),
      patch: () => patch(`*** Update File: ${filePath}`, ...hunk),
      move: () => patch(`*** Update File: ${filePath}`, `*** Move to: ${target}`, ...hunk),
      "delete and add": () => patch(`*** Delete File: ${filePath}`, `*** Add File: ${filePath}`, added),
    }[how]();

    expect(outcomes(each, word).map(encode)).toContainEqual(bytes(target));
    expect(statSync(join(root, target)).mode & 0o777).toBe(each.mode);
  }
  const encoding = fc.constantFrom(...Object.keys(ENCODINGS));
  await fc.assert(fc.asyncProperty(encoding, tool, file, survives), { seed: 1, numRuns: 150 });
  git(root, "add", "--all");
});

test("a new file gets the encoding that its attributes name, so that git can read it", async () => {
  const { root, call } = workspace({ ".gitattributes": ATTRIBUTES });
  git(root, "init", "--quiet");
  for (const filePath of ["new/a.le", "a.marked", "a.iso"]) {
    await call("write", { filePath, content: "café\n" });
    git(root, "add", filePath);
    expect(git(root, "show", `:${filePath}`)).toBe("café");
  }
  await expect(call("write", { filePath: "a.iso", content: "€" })).rejects.toThrow("ISO-8859-1, which lacks");
});

test("encoding, line endings and mode survive a formatter that has other ideas", async () => {
  const script = String.raw`sed 's/\r$//; s/^\xEF\xBB\xBF//; s/new/NEW/' "$1" | iconv -c -f UTF-8 -t UTF-8 > "$1.tmp"; mv "$1.tmp" "$1"`;
  const formatter = { tidy: { command: ["sh", "-c", script, "sh", "$FILE"], extensions: [".x"] } };
  const { root, put, write, bytes } = project({ formatter });
  let files = 0;

  async function survives(encoding, each) {
    const [, , encode] = ENCODINGS[encoding];
    const path = `${++files}.x`;
    put(path, encode(textOf(wordsOf(each, "old"), each.endings)));
    chmodSync(join(root, path), each.mode);
    await write(path, textOf(wordsOf(each, "new"), []));
    expect(outcomes(each, encoding.startsWith("UTF-8") ? "NEW" : "new").map(encode)).toContainEqual(bytes(path));
    expect(statSync(join(root, path)).mode & 0o777).toBe(each.mode);
  }
  const encoding = fc.constantFrom(...Object.keys(ENCODINGS).filter((name) => !name.endsWith("attribute")));
  await fc.assert(fc.asyncProperty(encoding, file, survives), { seed: 1, numRuns: 25 });
});
