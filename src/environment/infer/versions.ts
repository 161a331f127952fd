import type { Toolchain } from "../../config/schema/environment.ts";

/** For a project that names no version. Go and Rust keep their promise of compatibility, so they take the newest. */
export const DEFAULT_VERSIONS: Readonly<Record<Toolchain, string>> = {
  node: "24",
  python: "3.13",
  go: "1",
  rust: "1",
  java: "21",
  ruby: "3.4",
};

export const JAVA_RELEASES = ["8", "11", "17", "21", "25"];

/** What a range is matched against, best first. */
const CHOICES: Readonly<Partial<Record<Toolchain, readonly string[]>>> = {
  node: ["24", "22", "26", "20", "18", "16", "14"],
  python: ["3.13", "3.12", "3.14", "3.11", "3.10", "3.9", "3.8"],
  ruby: ["3.4", "3.3", "4.0", "3.2", "3.1", "3.0", "2.7"],
};

/** How many numbers of a version choose an image. Bundler and rustup insist on the very version that a file pins. */
const PRECISION: Readonly<Record<Toolchain, number>> = { node: 1, python: 2, go: 2, rust: 3, java: 1, ruby: 3 };

const NODE_NAMES = new Map(Object.entries({ gallium: "16", hydrogen: "18", iron: "20", jod: "22", krypton: "24" }));

/** The version for what a workflow or a file writes: a number, a range, or a name such as `lts/*`. */
export async function versionOf(language: Toolchain, written: string): Promise<string | undefined> {
  const wanted = written.replace(/#.*/g, "").trim().split("\n", 1).join("").trim().toLowerCase();
  if (wanted === "" || wanted.length > 100) return undefined;
  if (/^(?:lts|latest|current|node|stable|oldstable|ruby$)/.test(wanted)) {
    return NODE_NAMES.get(wanted.replace("lts/", "")) ?? DEFAULT_VERSIONS[language];
  }

  const exact = /^(?:v|go|(?:ruby|python|cpython|temurin|openjdk|zulu|corretto)-)?(\d+(?:\.\d+)*)(?![^|]*\|)/.exec(
    wanted,
  );
  if (exact?.[1]) {
    const numbers = exact[1].split(".");
    if (language === "java") {
      const release = Number(numbers[numbers[0] === "1" ? 1 : 0]);
      return JAVA_RELEASES.find((known) => Number(known) >= release) ?? String(release);
    }
    const version = numbers.slice(0, PRECISION[language]).join(".");
    // YAML reads an unquoted 3.10 as 3.1, and 1.20 as 1.2.
    if ({ python: "3.1", go: "1.2" }[language as string] === version) return `${version}0`;
    return DEFAULT_VERSIONS[language].startsWith(`${version}.`) ? DEFAULT_VERSIONS[language] : version;
  }

  if (!/^[<>=^~*\d]/.test(wanted)) return undefined;
  const choices = CHOICES[language];
  if (!choices) return /^~\d/.test(wanted) ? versionOf(language, wanted.slice(1)) : DEFAULT_VERSIONS[language];
  const range = wanted
    .replace(/!=[^,]*/g, "")
    .replace(/~[=>]\s*(\d+\.\d+)(\.\d+)?/g, (_, minor, patch) => (patch ? `~${minor}${patch}` : `^${minor}`))
    .replace(/={2,}/g, "=")
    .replaceAll(",", " ");
  const { default: semver } = await import("semver");
  return semver.validRange(range) ? choices.find((choice) => semver.intersects(choice, range)) : undefined;
}

export function compareVersions(a: string, b: string): number {
  return a.localeCompare(b, "en", { numeric: true });
}

/** Each official image's name, and its first version that was built on Debian 12. */
const OFFICIAL: Readonly<Record<Exclude<Toolchain, "java">, readonly [string, string]>> = {
  node: ["node", "16"],
  python: ["python", "3.7"],
  go: ["golang", "1.19"],
  rust: ["rust", "1.70"],
  ruby: ["ruby", "3.2.2"],
};

export function officialImage(language: Toolchain, version: string, gradle: boolean): string {
  if (language === "java") return qualified(gradle ? `gradle:jdk${version}` : `maven:3-eclipse-temurin-${version}`);
  const [name, since] = OFFICIAL[language];
  const isRecent = version === "1" || compareVersions(`${version}.99`, since) >= 0;
  return qualified(`${name}:${version}${isRecent ? "-bookworm" : ""}`);
}

/** Debian's Podman searches no registry for a short name. */
export function qualified(image: string): string {
  if (!image.includes("/")) return `docker.io/library/${image}`;
  return /^(?:[^/]*[.:]|localhost\/)/.test(image) ? image : `docker.io/${image}`;
}

const IMAGE_NAMES: Readonly<Record<Toolchain, RegExp>> = {
  node: /^(?:(?:javascript-|typescript-)?node)$/,
  python: /^python$/,
  go: /^go(?:lang)?$/,
  rust: /^rust$/,
  java: /^(?:java|maven|gradle|eclipse-temurin|openjdk)$/,
  ruby: /^ruby$/,
};

/** The language that an image, a devcontainer's feature or an entry of `.tool-versions` is named after. */
export function languageNamed(reference: string): Toolchain | undefined {
  const name = reference.replace(/^.*\//, "").replace(/[:@].*|(?<=^node)js$/, "");
  return (Object.keys(IMAGE_NAMES) as Toolchain[]).find((language) => IMAGE_NAMES[language].test(name));
}
