import { posix } from "node:path";
import type { Need } from "../permission/rule.ts";
import { analyseShell, type NamedPath } from "../permission/shell/analyse.ts";
import type { Place } from "../permission/shell/folders.ts";
import type { Use } from "../permission/shell/paths.ts";
import { isKnown, ShellLimitError } from "../permission/shell/syntax.ts";
import { GAP, hasGap } from "../permission/wildcard.ts";
import { callHost, fileNeeds, placeNeeds } from "./host.ts";
import { offloadForTool } from "./offload.ts";
import { type ToolContext, ToolError } from "./tool.ts";

/** A character of a script can take this many times as long as one of an edited file. */
const SHELL_COST = 16;

/** Every command that the line would run, and every file that it names, by where the name leads. */
export async function bashNeeds(line: string, workdir: string | undefined, context: ToolContext): Promise<Need[]> {
  const { commands, paths } = await offloadForTool({ analyseShell }, line.length * SHELL_COST, line, workdir).catch(
    (cause) => {
      throw cause instanceof ShellLimitError ? new ToolError(cause.message, { cause }) : cause;
    },
  );
  const files = await Promise.all(distinct(paths).map((path) => pathNeeds(path, context)));
  return distinct([...(await placeNeeds(workdir, true, context)), ...commands, ...files.flat()]);
}

async function pathNeeds({ use, place, filledBy }: NamedPath, context: ToolContext): Promise<Need[]> {
  if (place.unless && (await isFolder(place.unless, context))) return [];
  if (!isKnown(place)) return use === "visit" ? [] : [unknownFile(use, place, filledBy)];
  const { template } = place;
  if (template.startsWith("~")) return asWritten(use, place);
  try {
    if (hasGap(template)) return await wildcardNeeds(use, place, context);
    if (use === "visit") return await placeNeeds(template, true, context);
    const needs = await fileNeeds(use, { filePath: template }, context);
    if (use === "edit" || !(await isFolder(template, context))) return needs;
    // Reading a folder reads what is in it, and `secrets/` is what `secrets/**` matches.
    return needs.flatMap((need) => {
      if (need.permission !== use) return [need];
      return need.subject === "."
        ? []
        : [{ ...need, subject: `${need.subject}/`, always: need.always && `${need.always}/` }];
    });
  } catch (error) {
    // A path that cannot be followed now is for the command to fail on, or to make first.
    if (error instanceof ToolError) return asWritten(use, place);
    throw error;
  }
}

/** A variable may hold `..` or a whole path, so only what follows the last one says anything. */
function unknownFile(permission: string, { text, template }: Place, filledBy: string | undefined): Need {
  const ending = posix
    .normalize(`./${template.slice(template.lastIndexOf(GAP.text) + 1)}`)
    .replace(/^(?:\.\.?\/)+/, "");
  const need = { permission, template: GAP.text + nameGaps(ending) };
  if (!filledBy) return { ...need, subject: text, unknown: `The path ${text} is only known when the line runs.` };
  return {
    ...need,
    subject: `the files of ${filledBy}`,
    described: true,
    unknown: "They are only listed when the line runs.",
  };
}

async function wildcardNeeds(use: Use, { template }: Place, context: ToolContext): Promise<Need[]> {
  const cut = template.lastIndexOf("/", template.indexOf(GAP.word)) + 1;
  const folder = template.slice(0, cut) || ".";
  const boundary = await placeNeeds(`${folder}/*`, use !== "read", context);
  if (use === "visit") return boundary;
  const { path } = await callHost(context, "file.resolve", { path: folder });
  const real = posix.join(path, template.slice(cut));
  const needs = [...boundary, { permission: use, subject: real.replaceAll(GAP.word, "*"), template: nameGaps(real) }];
  // `.env*` names `.env` as surely as `.env` does.
  const stem = real.slice(0, -1);
  return hasGap(stem) || /(?:^|\/)$/.test(stem) ? needs : [...needs, { permission: use, subject: stem }];
}

function asWritten(use: Use, { text, template }: Place): Need[] {
  const subject = posix.normalize(text);
  const outside = /^(?:[/~]|\.\.\/)/.test(text) || subject.startsWith("../");
  const folder = subject === "~" ? subject : posix.dirname(subject);
  const gaps = hasGap(template) && { template: nameGaps(posix.normalize(template)) };
  return [
    ...(outside ? [{ permission: "external_directory", subject: posix.join(folder, "*") }] : []),
    ...(use === "visit" ? [] : [{ permission: use, subject, ...gaps }]),
  ];
}

async function isFolder(path: string, context: ToolContext): Promise<boolean> {
  if (hasGap(path)) return false;
  try {
    return (await callHost(context, "file.resolve", { path })).folder;
  } catch (error) {
    if (error instanceof ToolError) return false;
    throw error;
  }
}

/** A file's name may hold spaces. */
function nameGaps(template: string): string {
  return template.replaceAll(GAP.word, GAP.name);
}

function distinct<Item>(items: readonly Item[]): Item[] {
  return [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
}
