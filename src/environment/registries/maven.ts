// Maven and Gradle.
import type { Ecosystem, Served } from "./ecosystem.ts";

export const maven: Ecosystem = async (served) => ({
  files: { ".m2/settings.xml": mavenSettings(served), ".gradle/init.d/registries.gradle": gradleScript(served) },
  variables: served.mirror && { MVNW_REPOURL: served.mirror.url.slice(0, -1) },
});

function mavenSettings({ mirror, scoped }: Served): string {
  const added = [...new Set(scoped.map(({ url }) => url))].map((url, index) => ({ id: `registry-${index}`, url }));
  const each = (tag: string): string =>
    added.map(({ id, url }) => `<${tag}><id>${id}</id><url>${url}</url></${tag}>`).join("");
  // A repository that is its own mirror escapes the default one, which blocks plain HTTP.
  const mirrors = [...added, ...(mirror ? [{ id: "central", url: mirror.url }] : [])].map(
    ({ id, url }) => `<mirror><id>${id}</id><mirrorOf>${id}</mirrorOf><url>${url}</url></mirror>`,
  );
  return `<settings>
  <mirrors>${mirrors.join("")}</mirrors>
  <profiles>
    <profile>
      <id>registries</id>
      <repositories>${each("repository")}</repositories>
      <pluginRepositories>${each("pluginRepository")}</pluginRepositories>
    </profile>
  </profiles>
  <activeProfiles><activeProfile>registries</activeProfile></activeProfiles>
</settings>
`;
}

function gradleScript({ mirror, scoped }: Served): string {
  return `def mirror = '${mirror?.url ?? ""}'
def scoped = [${[...new Set(scoped.map(({ url }) => `'${url}'`))].join(", ")}]
def point = { repository, address ->
  repository.url = new URI(address)
  if (address.startsWith('http:') && repository.hasProperty('allowInsecureProtocol')) repository.allowInsecureProtocol = true
}
def replaceCentral = { repositories ->
  repositories.withType(MavenArtifactRepository).all { repository ->
    def central = ArtifactRepositoryContainer.MAVEN_CENTRAL_URL
    if (mirror && central in ["\${repository.url}", "\${repository.url}/"]*.toString()) point(repository, mirror)
  }
}
// A project with no repositories uses those of the settings, and would lose them if it got one.
def addScoped = { repositories ->
  if (!repositories.isEmpty()) scoped.each { address ->
    def repository = repositories.maven { point(it, address) }
    repositories.remove(repository)
    repositories.addFirst(repository)
  }
}
def shared = { settings -> settings.hasProperty('dependencyResolutionManagement') ? [settings.dependencyResolutionManagement.repositories] : [] }
if (gradle.respondsTo('beforeSettings')) gradle.beforeSettings { settings ->
  (shared(settings) + [settings.pluginManagement.repositories, settings.buildscript.repositories]).each(replaceCentral)
}
gradle.settingsEvaluated { settings -> shared(settings).each(addScoped) }
gradle.allprojects { project ->
  [project.buildscript.repositories, project.repositories].each(replaceCentral)
  project.afterEvaluate { addScoped(project.repositories) }
}
`;
}
