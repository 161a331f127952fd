import { z } from "zod";
import { commandLine, flag, listOf, matching, section, variables, wordsOf } from "./fields.ts";

/** A language server or a formatter, as configured. What is left out comes from the well-known one of that name. */
export interface ProgramConfig {
  readonly name: string;
  readonly disabled?: boolean;
  readonly command?: readonly string[];
  readonly extensions?: readonly string[];
  readonly env?: Readonly<Record<string, string>>;
  readonly initialization?: Readonly<Record<string, unknown>>;
}

export interface ProgramsConfig {
  /** Whether the well-known programs that are not named are used too, where they are installed. */
  readonly wellKnown: boolean;
  readonly named: readonly ProgramConfig[];
}

const COMMAND_FIX = "Write the program and its arguments as a list, such as [gopls, serve].";
const EXTENSION_FIX = "Write the endings of file names, such as [.ts, .tsx].";
const NAME_FIX = "Write a name, such as typescript.";

const entry = section(
  {
    command: commandLine(COMMAND_FIX).nullish(),
    extensions: listOf(matching(/^\*?[\w.+-]+$/, EXTENSION_FIX), EXTENSION_FIX).nullish(),
    env: variables,
    environment: variables,
    initialization: z.record(z.string(), z.unknown(), "Write a map of the server's options.").nullish(),
    disabled: flag.nullish(),
  },
  "Write a map, such as { command: [gopls], extensions: [.go] }.",
);

const programs = z.union(
  [flag, listOf(matching(/^\w[\w -]*$/, NAME_FIX), NAME_FIX), z.record(z.string(), entry.nullable())],
  "Write true, false, a list of names, or a map such as { name: { command: [program, argument], extensions: [.ts] } }.",
);

export const languageSettings = {
  lsp: programs.nullish().describe("[Language servers](language-servers.md): `true`, names, or a map."),
  formatter: programs
    .nullish()
    .describe("[Formatters](language-servers.md#formatters) to run after an edit: `true`, names, or a map."),
};

/** Gives nothing where they are off. */
export function programsOf(written: z.output<typeof programs> | null | undefined): ProgramsConfig | undefined {
  if (!written) return undefined;
  if (written === true) return { wellKnown: true, named: [] };
  if (Array.isArray(written)) {
    return written.length > 0 ? { wellKnown: false, named: written.map((name) => ({ name })) } : undefined;
  }
  return { wellKnown: true, named: Object.entries(written).map(([name, fields]) => programOf(name, fields ?? {})) };
}

function programOf(name: string, fields: z.output<typeof entry>): ProgramConfig {
  const { command, extensions, env, environment, initialization, disabled } = fields;
  return {
    name,
    disabled: disabled ?? undefined,
    command: command ? wordsOf(command) : undefined,
    extensions: extensions?.map((ending) => ending.replace(/^\*?\.?/, ".").toLowerCase()),
    env: Object.fromEntries(Object.entries({ ...environment, ...env }).map(([key, value]) => [key, String(value)])),
    initialization: initialization ?? undefined,
  };
}
