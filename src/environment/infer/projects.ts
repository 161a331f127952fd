// What a repository is built with, judging by its manifests, lockfiles and version files.
import { posix } from "node:path";
import type { Toolchain } from "../../config/schema/environment.ts";
import { go, goVersion } from "./languages/go.ts";
import { java } from "./languages/java.ts";
import type { Language, Project } from "./languages/language.ts";
import { node } from "./languages/node.ts";
import { python } from "./languages/python.ts";
import { ruby } from "./languages/ruby.ts";
import { rust } from "./languages/rust.ts";
import { type Sourced, skip, type Versions } from "./plan.ts";
import { contains, folderOf, list, type Repository, record, text } from "./repository.ts";
import { languageNamed, versionOf } from "./versions.ts";

/** The likeliest main language comes first. Beside another, Node is more often there for the tooling. */
export const LANGUAGES: Readonly<Record<Toolchain, Language>> = { java, rust, go, ruby, python, node };
const NAMES = Object.keys(LANGUAGES) as Toolchain[];

const MAX_PROJECTS = 8;
const MAX_DEPTH = 2;

/** Folders whose manifests are not the project's own. */
const ASIDE =
  /(?:^|\/)(?:[._][^/]*|node_modules|vendor|third[-_]?party|venv|target|dist|build|docs?|documentation|website|examples?|samples?|demos?|templates?|fixtures?|tests?|testdata|e2e|bench\w*|fuzz\w*|scripts?|tools?|contrib|playground)(?:\/|$)/i;

export function languageOf(program: string): Toolchain | undefined {
  return NAMES.find((name) => LANGUAGES[name].programs.test(program));
}

/** Those nearest to the root come first. */
export async function findProjects(repository: Repository): Promise<Project[]> {
  const depth = (folder: string): number => (folder ? folder.split("/").length : 0);
  const found = new Map<string, { language: Toolchain; folder: string }>();
  for (const path of repository.paths) {
    const folder = folderOf(path);
    const language =
      depth(folder) <= MAX_DEPTH && NAMES.find((name) => LANGUAGES[name].manifest.test(posix.basename(path)));
    if (language && !ASIDE.test(folder)) found.set(`${language} ${folder}`, { language, folder });
  }
  const places = [...found.values()].sort(
    (a, b) => depth(a.folder) - depth(b.folder) || NAMES.indexOf(a.language) - NAMES.indexOf(b.language),
  );

  const projects: Project[] = [];
  for (const { language, folder } of places) {
    const covers = (outer: Project): boolean =>
      outer.language === language && contains(outer.folder, folder) && (outer.workspace || outer.test.length > 0);
    if (projects.some(covers)) continue;
    if (projects.length === MAX_PROJECTS) {
      skip(repository, `${folder} and further projects`, folder, `At most ${MAX_PROJECTS} projects are set up.`);
      break;
    }
    projects.push({ language, folder, ...(await LANGUAGES[language].read(repository, folder)) });
  }
  return projects;
}

/** The version of each language that a version file names, or else a project's manifest. */
export async function pinnedVersions(repository: Repository, projects: readonly Project[]): Promise<Versions> {
  const versions: Versions = {};
  for (const language of NAMES) {
    const project = projects.find((candidate) => candidate.language === language);
    const names = [...LANGUAGES[language].versionFiles, ".tool-versions", "mise.toml", ".mise.toml"];
    for (const path of [project?.folder ?? "", ""].flatMap((folder) =>
      names.map((name) => repository.first(folder, name)),
    )) {
      if (path) versions[language] ??= await versionInFile(repository, language, path);
    }
    const value = await versionOf(language, project?.version ?? "");
    if (project && value) versions[language] ??= { value, source: project.source };
  }
  return versions;
}

/** Reads any file that a `setup-*` action takes as its version file. */
export async function versionInFile(
  repository: Repository,
  language: Toolchain,
  path: string,
): Promise<Sourced<string> | undefined> {
  const name = posix.basename(path);
  const content = (await repository.text(path)) ?? "";
  let written = content;
  if (name === ".tool-versions") {
    const entries = content.split("\n").map((line) => line.trim().split(/\s+/));
    written = entries.find(([tool = ""]) => languageNamed(tool) === language)?.[1] ?? "";
  } else if (name.endsWith("mise.toml")) {
    const tools = Object.entries(record(await repository.toml(path), "tools"));
    const [entry] = list(tools.find(([tool]) => languageNamed(tool) === language)?.[1]);
    written = text(record(entry).version ?? entry);
  } else if (language === "go" && go.manifest.test(name)) {
    written = goVersion(content);
  } else if (content && LANGUAGES[language].manifest.test(name)) {
    written = (await LANGUAGES[language].read(repository, folderOf(path))).version ?? "";
  }
  const value = await versionOf(language, written);
  return value ? { value, source: path } : undefined;
}
