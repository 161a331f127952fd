// The tests that a file declares, for runners that only count them, and for naming the file that lost one.

export interface Declared {
  readonly name: string;
  /** Set when it is skipped under some condition. */
  readonly conditional: boolean;
}

/** Each catches what stands before or around a test's name as `marks`, and the name. */
const DECLARATIONS = [
  // JavaScript and RSpec.
  /^[ \t]*(?:await )?(?:it|test|specify|(?:t|tap)\.test)(?:\.(?:only|concurrent|serial))?[( ]\s*(["'`])(?<name>.+?)(?<!\\)\1(?<marks>\s*,\s*\{[^}]{0,200}\})?/gm,
  // Python and minitest.
  /^(?<marks>(?:[ \t]*@.*\r?\n){0,20})[ \t]*(?:async )?def (?<name>test\w*)/gm,
  /^func (?<name>(?:Test(?!Main\b)|Example|Fuzz)\w*)\(/gm,
  /^[ \t]*(?<marks>(?:#\[[^\]\n]*\]\s*){0,5}#\[(?:\w+::)?test\b[^\]\n]*\]\s*(?:#\[[^\]\n]*\]\s*){0,5})(?:pub )?(?:async )?fn (?<name>\w+)/gm,
  // JUnit.
  /^[ \t]*(?<marks>(?:@\w+(?:\([^@\n]*\))?\s+){0,5}@(?:Parameterized)?Test(?:\([^@\n]*\))?\s+(?:@\w+(?:\([^@\n]*\))?\s+){0,5})(?:public )?(?:void|fun) (?<name>\w+|`.+`)/gm,
];
const SKIPPED =
  /\b(?:skip|todo): *(?:true|["'`])|@[\w.]*\b(?:skip|xfail|expectedFailure|Disabled|Ignore)\b|#\[ignore\b/;

/** Those that are always skipped are left out. */
export function declaredTests(text: string): Declared[] {
  return DECLARATIONS.flatMap((pattern) => [...text.matchAll(pattern)]).flatMap(({ groups }) => {
    const { name = "", marks = "" } = groups ?? {};
    return SKIPPED.test(marks) ? [] : [{ name, conditional: /skip|ignore|disabled|enabled|cfg/i.test(marks) }];
  });
}
