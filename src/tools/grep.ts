import { z } from "zod";
import { findVisible, MAX_SHOWN } from "./findings.ts";
import description from "./grep.md?raw";
import { callHost, judgedFile, searchNeeds, targetOf } from "./host.ts";
import { MAX_LINE_LENGTH } from "./limits.ts";
import { defineTool } from "./tool.ts";

/** The extra line tells that there are more. */
const LINES = { perFile: MAX_SHOWN + 1, maxLineLength: MAX_LINE_LENGTH };
const NAMES = { perFile: 1, maxLineLength: 1 };

export const grep = defineTool({
  name: "grep",
  description,
  input: z.object({ pattern: z.string().min(1), path: z.string().optional(), include: z.string().optional() }),
  permission: "grep",
  writes: false,
  title: ({ pattern, path }) => (path ? `${pattern} in ${path}` : pattern),
  needs: (input, context) => searchNeeds("grep", input, context),

  async run(input, context) {
    const query = { ...targetOf(input, input.path ?? "."), pattern: input.pattern, glob: asOneGlob(input.include) };
    const { shown, notes } = await findVisible(
      ({ namesOnly, ...scope }) =>
        callHost(context, "file.grep", { ...query, ...scope, ...(namesOnly ? NAMES : LINES) }),
      context,
      judgedFile(input),
    );
    const lines = shown.flatMap((match, index) => [
      ...(match.path === shown[index - 1]?.path ? [] : [`${match.path}:`]),
      `  ${match.line}: ${match.text}`,
    ]);
    return { output: [...lines, ...notes].join("\n") };
  },
});

/** Models write `*.ts,*.tsx`, which as it stands would match no file. */
function asOneGlob(include: string | undefined): string | undefined {
  const globs = include?.split(",").map((glob) => glob.trim()) ?? [];
  return globs.length > 1 && globs.every((glob) => /^[^{}]*\*[^{}]*$/.test(glob)) ? `{${globs.join(",")}}` : include;
}
