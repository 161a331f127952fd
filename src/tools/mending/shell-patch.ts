import { posix } from "node:path";
import { inFolder } from "../patch/parse.ts";

const CD = /^cd +(?:'([^'\n]+)'|"([^"$`\\\n]+)"|([\w./@+][\w./@+-]*)) *&& */;
const HEREDOC = /^(apply_?patch|cat) *<<-? *(['"]?)(\w+)\2 *(\| *apply_?patch *)?\r?\n(.*)\n\s{0,80}\3$/s;
const ARGUMENT = /^apply_?patch +(?:'([^']*)'|"([^"$`\\]*)")$/;

/**
 * The patch in a command line that does nothing but hand one to `apply_patch`, with its paths from the workspace's
 * root. Codex has no such program either, and models that were trained with it call it all the same.
 */
export function patchIn(command: string, workdir = ""): string | undefined {
  const line = command.trim();
  const [cd = "", ...folders] = CD.exec(line) ?? [];
  const patch = patchOf(line.slice(cd.length));
  if (patch === undefined) return undefined;
  const folder = folders.join("");
  return inFolder(patch, posix.isAbsolute(folder) ? folder : [workdir, folder].filter(Boolean).join("/"));
}

function patchOf(line: string): string | undefined {
  const [, program, quote, word, piped, body] = HEREDOC.exec(line) ?? [];
  if (body === undefined) return ARGUMENT.exec(line)?.slice(1).join("");
  const endsEarlier = body.split("\n").includes(word as string);
  // The shell would take these backslashes away, and Codex would not.
  const isEscaped = !quote && /\\[$`]/.test(body);
  return (program === "cat") === Boolean(piped) && !endsEarlier && !isEscaped ? body : undefined;
}
