import { setFlagsFromString } from "node:v8";
import picomatch from "picomatch";

// A pattern that backtracks too much is then run by V8's linear engine, unless it looks ahead.
setFlagsFromString("--enable-experimental-regexp-engine-on-excessive-backtracks");

/** The library's guards against the names `.` and `..`, and against an empty one. No file in a repository has those. */
const NEEDLESS_LOOKAHEADS = [
  String.raw`(?!\.{1,2}(?:\/|$))`,
  String.raw`(?!(?:^|\/)\.{1,2}(?:\/|$))`,
  String.raw`(?!\.{0,1}(?:\/|$))`,
  "(?=.)",
];

/** A negated group does look ahead. Beside one, each further star multiplies the work by a name's length. */
const MAX_STARS_BACKTRACKED = 3;

/**
 * Compiles a repository's glob for its files' paths. Left as the library makes it, `*a*a*a*a*a*a*b` would hold the
 * worker for minutes on one long name.
 */
export function compileGlob(glob: string, options: picomatch.PicomatchOptions = {}): (path: string) => boolean {
  const { source } = picomatch.makeRe(glob, { ...options, dot: true, nonegate: true });
  const plain = NEEDLESS_LOOKAHEADS.reduce((text, lookahead) => text.replaceAll(lookahead, ""), source);
  if (!options.noextglob && glob.includes("!(") && (glob.match(/\*+/g)?.length ?? 0) > MAX_STARS_BACKTRACKED) {
    throw new Error(`The glob ${glob.slice(0, 100)} has too many stars beside its !(…). Split it up.`);
  }
  const pattern = new RegExp(plain);
  return (path) => path === glob || pattern.test(path);
}
