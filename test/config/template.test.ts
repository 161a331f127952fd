import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { expandTemplate } from "../../src/config/template.ts";

const shown = (pieces) =>
  pieces.map((piece) => piece.command ?? (piece.trusted ? piece.text : `<${piece.text}>`)).join("");

test.each([
  ["$1 and $2", '"a b" c d', "<a b> and <c d>"],
  ["$2 $1 $3", "it's Bob's", "<Bob's> <it's> "],
  ["Do $ARGUMENTS.", ' "a"  b ', 'Do <"a"  b>.'],
  ["Fix $1: $2", '12 see\nif a:\n  b = "c"', 'Fix <12>: <see\nif a:\n  b = "c">'],
  ["Spend $20.", "on tests", "Spend .\n\n<on tests>"],
  ["Do it.", "now", "Do it.\n\n<now>"],
  ["Do it.", "", "Do it."],
  ["$1: $ARGUMENTS", "$2 !`id` $&", "<$2 !`id` $&>: <$2 !`id` $&>"],
  ["!$ARGUMENTS", "`id`", "!<`id`>"],
  ["See !`git diff $1`", "", "See git diff "],
])("%j with %j", (template, args, expected) => {
  expect(shown(expandTemplate(template, args))).toBe(expected);
});

test.each([
  "$ARGUMENTS",
  '"$ARGUMENTS"',
  "'$ARGUMENTS'",
  '"$(printf %s $ARGUMENTS)"',
  `"$(printf %s '$ARGUMENTS')"`,
  `"$( (printf %s "$ARGUMENTS") )"`,
])("an argument in %s reaches the command as it was typed", (place) => {
  const args = "a  'b' \"c\" $(echo d) `echo e` \\ ; echo f\n*";
  const [{ command }] = expandTemplate(`!\`printf %s ${place}\``, args);
  expect(execFileSync("sh", ["-c", command]).toString()).toBe(args);
});

test.each(["echo \\$1", "echo $$1"])("%j holds no placeholder", (command) => {
  expect(expandTemplate(`!\`${command}\``, "a;b")).toEqual([{ kind: "shell", command }]);
});

test.each(["cat <<E\n$1\nE", "echo $(($1))", "echo # $1"])("%j takes only plain arguments", (snippet) => {
  expect(expandTemplate(`!\`${snippet}\``, "12")).toEqual([{ kind: "shell", command: snippet.replace("$1", "12") }]);
  expect(shown(expandTemplate(`!\`${snippet}\``, "$(id)"))).toContain("was not run");
});
