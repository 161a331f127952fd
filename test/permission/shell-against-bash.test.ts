import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { analyseShell } from "../../src/permission/shell/analyse.ts";
import { compilePossible, GAP } from "../../src/permission/wildcard.ts";
import { tempFolder } from "../support/git.ts";

const STUBS = ["alpha", "beta", "gamma"];
const LINES = 300;
const single = (text) => `'${text.replaceAll("'", "'\\''")}'`;
const shaped = (inner, ...shapes) => fc.tuple(inner, fc.constantFrom(...shapes)).map(([value, shape]) => shape(value));

const spelt = (...words) =>
  shaped(
    fc.constantFrom(...words),
    (word) => word,
    single,
    (word) => `"${word}"`,
    (word) => `\\${word}`,
    (word) => `"${word[0]}"\\${word.slice(1)}`,
    (word) => `${word[0]}\\\n${word.slice(1)}`,
    (word) => `$'\\x${word.charCodeAt(0).toString(16)}'${word.slice(1)}`,
  );

const simple = fc
  .tuple(
    fc.constantFrom(
      "",
      "",
      "",
      "A=1 ",
      "2>/dev/null ",
      "env B=2 ",
      "nice -n 1 ",
      "command ",
      "xargs ",
      "./",
      '"$PWD"/',
    ),
    fc.oneof(
      { weight: 30, arbitrary: spelt(...STUBS) },
      { weight: 1, arbitrary: fc.constantFrom("$PROGRAM", "alph?") },
    ),
    fc.array(fc.oneof(spelt("one", "two"), fc.constantFrom("$WORD", "$NONE", "2>&1", "</dev/null", "a#b")), {
      maxLength: 3,
    }),
  )
  .map(([prefix, program, words]) => [prefix + program, ...words].join(" "));

function script(depth) {
  if (depth === 0) return simple;
  const inner = script(depth - 1);
  const end = `END${depth}`;
  return fc.oneof(
    fc
      .tuple(inner, fc.constantFrom("; ", " && ", " || ", " | ", "\n", " # note\n", " &&\n"), inner)
      .map((parts) => parts.join("")),
    shaped(
      inner,
      (line) => `( ${line} )`,
      (line) => `{ ${line}; }`,
      (line) => `if ${line}; then beta; fi`,
      (line) => `for i in 1; do ${line}; done`,
      (line) => `case a in a) ${line};; esac`,
      (line) => `f${depth}() { ${line}; }; f${depth}`,
      (line) => `alpha "$( ${line} )"`,
      (line) => `alpha \`${line.replace(/[\\`$]/g, "\\$&")}\``,
      (line) => `: \${NONE:-$( ${line} )}`,
      (line) => `: $((1 + 0$( ${line} )))`,
      (line) => `[[ -z $( ${line} ) ]]`,
      (line) => `cat <( ${line} )`,
      (line) => `bash -c ${single(line)}`,
      (line) => `eval ${single(line)}`,
      (line) => `( trap ${single(line)} EXIT )`,
      (line) => `bash <<< ${single(line)}`,
      (line) => `{ bash <<'${end}'\n${line}\n${end}\n}`,
      (line) => `{ gamma <<${end}\n\`${line.replace(/[\\`$]/g, "\\$&")}\`\n${end}\n}`,
      (line) => `{ bash <<'${end}' 2>&1 | gamma; beta <<B${end}\n${line}\n${end}\nalpha\nB${end}\n}`,
      (line) => `find . -maxdepth 0 -exec bash -c ${single(line)} \\;`,
    ),
  );
}

test("every program that bash starts was found, or the line was marked unknown", { timeout: 120_000 }, async () => {
  const folder = await tempFolder();
  const log = join(folder, "log");
  for (const name of STUBS)
    writeFileSync(join(folder, name), `#!/bin/sh\necho ${name} "$@" >> "$LOG"\n`, { mode: 0o755 });
  const env = { PATH: `${folder}:${process.env.PATH}`, LOG: log, PROGRAM: "beta one", WORD: "two" };

  let known = 0;
  let started = 0;
  for (const line of fc.sample(fc.oneof(script(1), script(2), script(3)), { seed: 20, numRuns: LINES })) {
    const templates = (await analyseShell(line)).commands.map(({ template, subject }) => template ?? subject);
    if (templates.includes(GAP.text)) continue;
    known++;
    writeFileSync(log, "");
    spawnSync("bash", ["-c", line], { cwd: folder, env, stdio: ["ignore", "pipe", "pipe"] });
    for (const run of readFileSync(log, "utf8").split("\n").filter(Boolean)) {
      started++;
      expect(templates.some(compilePossible(run)), `${JSON.stringify(line)} started ${run}`).toBe(true);
    }
  }
  expect(known).toBeGreaterThan(LINES * 0.8);
  expect(started).toBeGreaterThan(LINES);
});
