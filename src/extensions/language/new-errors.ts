import type { ToolContext } from "../../tools/tool.ts";
import { ServerFault } from "./connection.ts";
import { lineAndColumn, linesOf, type Problem } from "./messages.ts";
import type { Found } from "./programs.ts";
import { keyOf, type Servers } from "./servers.ts";
import { mayRead } from "./sources.ts";

const MAX_ERRORS_SHOWN = 20;
const MAX_OTHER_FILES = 5;

/** An error, with the text of its line. */
type Sighting = Problem & { readonly source: string };
type Survey = ReadonlyMap<string, readonly Sighting[]>;

/** Notes the errors that there are before an edit. What it gives tells of those that the edit has added. */
export async function watchErrors(
  servers: Servers,
  paths: readonly string[],
  context: ToolContext,
): Promise<() => Promise<string[]>> {
  const projects = new Map<string, { program: Found; edited: string[] }>();
  for (const path of paths.filter((each) => mayRead(each, context))) {
    for (const program of await servers.for(path, context)) {
      const project = projects.get(keyOf(program)) ?? { program, edited: [] };
      projects.set(keyOf(program), project);
      project.edited.push(path);
    }
  }
  const watches: (() => Promise<string[]>)[] = [];
  for (const { program, edited } of projects.values()) {
    const before = await survey(servers, program, edited, context);
    watches.push(async () => {
      const after = before && (await survey(servers, program, edited, context));
      if (!before || !after) return [`[${program.name} could not check this change.]`];
      return describe(program.name, edited, before, after);
    });
  }
  return async () => {
    const notes: string[] = [];
    for (const watch of watches) notes.push(...(await watch()));
    return notes;
  };
}

async function survey(
  servers: Servers,
  program: Found,
  edited: readonly string[],
  context: ToolContext,
): Promise<Survey | undefined> {
  try {
    return await servers.use(program, edited, context, async (server, texts) => {
      const errors = await server.errors([...texts.keys()], context.signal);
      return new Map(
        [...texts].map(([path, text]) => {
          const lines = linesOf(text);
          return [
            path,
            errors.get(path)?.map((error) => ({ ...error, source: lines[error.line]?.trim() ?? "" })) ?? [],
          ];
        }),
      );
    });
  } catch (error) {
    if (error instanceof ServerFault) return undefined;
    throw error;
  }
}

function describe(name: string, edited: readonly string[], before: Survey, after: Survey): string[] {
  const files = [...after]
    .map(([path, errors]) => ({ path, errors: added(before.get(path) ?? [], errors) }))
    .filter(({ errors }) => errors.length > 0);
  const others = files.filter(({ path }) => !edited.includes(path));
  const shown = [...files.filter(({ path }) => edited.includes(path)), ...others.slice(0, MAX_OTHER_FILES)];
  if (shown.length === 0) return [];
  return [
    `[New errors, from ${name}:]`,
    ...shown.flatMap(({ path, errors }) => [
      ...errors.slice(0, MAX_ERRORS_SHOWN).map((error) => `${path}:${lineAndColumn(error)} ${error.message}`),
      ...(errors.length > MAX_ERRORS_SHOWN ? [`[And ${errors.length - MAX_ERRORS_SHOWN} more in ${path}.]`] : []),
    ]),
    ...(files.length > shown.length ? [`[And more in ${files.length - shown.length} other files.]`] : []),
  ];
}

/** An old error is known by its words, wherever it has moved. Among those worded alike, its line's text tells which. */
export function added(before: readonly Sighting[], after: readonly Sighting[]): Sighting[] {
  const exactly = ({ message, source }: Sighting): string => `${message}\n${source}`;
  const gone = without(before, after, exactly);
  return without(without(after, before, exactly), gone, ({ message }) => message).sort((a, b) => a.line - b.line);
}

/** Each of `others` cancels one of `all`. */
function without(all: readonly Sighting[], others: readonly Sighting[], key: (error: Sighting) => string): Sighting[] {
  const counts = new Map<string, number>();
  for (const other of others.map(key)) counts.set(other, (counts.get(other) ?? 0) + 1);
  return all.filter((error) => {
    const left = counts.get(key(error)) ?? 0;
    counts.set(key(error), left - 1);
    return left <= 0;
  });
}
