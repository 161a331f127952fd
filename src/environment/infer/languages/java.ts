import type { Repository } from "../repository.ts";
import { DEFAULT_VERSIONS } from "../versions.ts";
import type { Language } from "./language.ts";

const GRADLE_FILES = ["build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle"];

export const java: Language = {
  manifest: /^(?:pom\.xml|(?:build|settings)\.gradle(?:\.kts)?)$/,
  versionFiles: [".java-version"],
  programs: /^(?:java|javac|mvnw?|gradlew?)$/,
  fetchesLate: true,

  async read(repository, folder) {
    const source = repository.first(folder, "pom.xml", ...GRADLE_FILES) ?? "";
    const manifest = (await repository.text(source)) ?? "";
    const isMaven = source.endsWith("pom.xml");
    const tool = isMaven ? "mvn" : "gradle";
    const program = repository.first(folder, `${tool}w`) ? `./${tool}w` : tool;
    const toolchain = /(?:JavaLanguageVersion\.of|jvmToolchain)\((\d+)\)/.exec(manifest)?.[1];
    const level =
      /(?:<(?:java\.version|(?:maven\.compiler\.)?(?:release|source))>|sourceCompatibility\D{1,30})(?:1[._])?(\d+)/;
    const release = level.exec(manifest)?.[1];
    return {
      source,
      install: [javaInstall(program)],
      test: [isMaven ? `${program} --batch-mode --fail-at-end test` : `${program} --no-daemon --continue test`],
      workspace: true,
      version: toolchain ?? release ?? (isMaven ? "" : await javaForGradle(repository, folder)),
      managers: { [tool]: "" },
    };
  },
};

/** It fetches the build tool and most dependencies. The rest come while the tests run, by the read-only route. */
export function javaInstall(program: string): string {
  // One module's dependency on another cannot be resolved before that one is built.
  if (/mvnw?$/.test(program)) return `${program} --batch-mode --quiet --fail-never dependency:resolve`;
  return `${program} --no-daemon --quiet dependencies`;
}

/** A Gradle does not start on a Java that is newer than it is. */
async function javaForGradle(repository: Repository, folder: string): Promise<string> {
  const settings = await repository.text(repository.first(folder, "gradle/wrapper/gradle-wrapper.properties"));
  const major = Number(/gradle-(\d+)\./.exec(settings ?? "")?.[1] ?? 9);
  return major < 7 ? "11" : major < 9 ? "17" : DEFAULT_VERSIONS.java;
}
