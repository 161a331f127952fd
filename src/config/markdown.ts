import { posix } from "node:path";
import type { Files } from "./config.ts";
import type { SkillConfig } from "./definitions.ts";
import { parseFrontMatter } from "./formats/front-matter.ts";
import type { Located } from "./formats/located.ts";
import type { SourceFile } from "./formats/source.ts";
import { readAgent, readCommand } from "./laptop/definitions.ts";
import { Findings } from "./laptop/findings.ts";
import { EMPTY_LAYER, joinLayers, type Layer } from "./layer.ts";
import { LIMITS } from "./limits.ts";
import { ConfigError, describeProblem, quote } from "./problems.ts";
import { insideRepository } from "./references.ts";

/** On some disks macOS keeps a file's attributes beside it, in `._name`. */
const DEFINITION = /\/(?!\._)[^/]*\.md$/i;
const COMPANIONS = 10;
const READS_AT_ONCE = 8;

/** The agents and commands that are written as Markdown below `home`. */
export async function markdownLayer(files: Files, home: string): Promise<Layer> {
  const folders = ["agent", "agents", "mode", "modes", "command", "commands"];
  const listed = await Promise.all(folders.map((folder) => files.list(`${home}/${folder}`)));
  const read = await readAll(
    files,
    home,
    listed.flat().filter((path) => DEFINITION.test(path)),
  );
  return joinLayers(
    read.map((file) => {
      const [folder = "", ...rest] = file.path.slice(home.length + 1, -".md".length).split("/");
      const name = rest.join("/");
      if (!folder.startsWith("command")) return agentLayer(file, name, folder.startsWith("mode"));
      return unlessBroken(
        () => commandLayer(file, name),
        (warnings) => ({ ...EMPTY_LAYER, warnings }),
      );
    }),
  );
}

function agentLayer(file: SourceFile, name: string, primary: boolean): Layer {
  const found = new Findings(file.path);
  const { fields, body } = parseFrontMatter(file);
  const agent = readAgent(textAt(fields, "name") ?? name, fields, found);
  return found.layer({ agents: [{ ...agent, ...(body && { prompt: body }), ...(primary && { mode: "primary" }) }] });
}

function commandLayer(file: SourceFile, name: string): Layer {
  const found = new Findings(file.path);
  const { fields, body } = parseFrontMatter(file);
  return found.layer({ commands: readCommand(name, fields, found, body) });
}

/** Every `SKILL.md` below the folders. Of two with one name, the later wins. */
export async function loadSkills(
  files: Files,
  folders: readonly string[],
): Promise<{ skills: Map<string, SkillConfig>; warnings: string[] }> {
  const skills = new Map<string, SkillConfig>();
  const warnings = folders
    .filter((folder) => !insideRepository(folder))
    .map((folder) => `skills.paths: ${quote(folder)} is ignored. Name a folder of the repository.`);
  const listed = await Promise.all(
    folders.flatMap((folder) => insideRepository(folder) ?? []).map((folder) => files.list(folder)),
  );
  const paths = [...new Set(listed.flat())].filter((path) => !path.includes("/node_modules/"));

  for (const file of await readAll(
    files,
    "skills",
    paths.filter((path) => /(?:^|\/)skill\.md$/i.test(path)),
  )) {
    const parsed = unlessBroken(
      () => parseFrontMatter(file),
      (messages) => void warnings.push(...messages),
    );
    if (!parsed) continue;
    const { fields, body } = parsed;
    const folder = posix.dirname(file.path);
    const name = textAt(fields, "name") ?? posix.basename(folder);
    const earlier = skills.get(name);
    // One skill is often linked or copied into each assistant's folder.
    if (earlier && earlier.body !== body) {
      warnings.push(`${file.path}: It replaces the skill ${quote(name)} in ${earlier.folder}. Rename one.`);
    }
    const companions = paths.filter((path) => path.startsWith(`${folder}/`) && path !== file.path).slice(0, COMPANIONS);
    skills.set(name, { name, description: textAt(fields, "description"), folder, body, companions });
  }
  return { skills, warnings };
}

/** A command or a skill holds no rule, so a broken one need not stop the run. */
function unlessBroken<Result, Fallback>(read: () => Result, skip: (warnings: string[]) => Fallback): Result | Fallback {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return skip(error.problems.map((problem) => `${describeProblem(problem)} Until then the file is ignored.`));
  }
}

function textAt(fields: Located, key: string): string | undefined {
  const value = fields.children.get(key)?.value;
  return (typeof value === "string" && value.trim()) || undefined;
}

async function readAll(files: Files, place: string, paths: readonly string[]): Promise<SourceFile[]> {
  if (paths.length > LIMITS.definitions) {
    throw new ConfigError([
      { file: place, message: `There are more than ${LIMITS.definitions} Markdown files. Remove some.` },
    ]);
  }
  const read: { path: string; bytes?: Uint8Array }[] = [];
  for (let from = 0; from < paths.length; from += READS_AT_ONCE) {
    const batch = paths.slice(from, from + READS_AT_ONCE);
    read.push(...(await Promise.all(batch.map(async (path) => ({ path, bytes: await files.read(path) })))));
  }
  return read.filter((file): file is SourceFile => file.bytes !== undefined);
}
