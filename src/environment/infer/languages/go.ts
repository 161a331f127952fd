import { quote } from "../plan.ts";
import { compareVersions } from "../versions.ts";
import type { Language } from "./language.ts";

export const go: Language = {
  manifest: /^go\.(?:mod|work)$/,
  versionFiles: [".go-version"],
  programs: /^(?:go|gofmt|gotestsum|ginkgo|richgo)$/,
  fetchesLate: true,

  async read(repository, folder) {
    const source = repository.first(folder, "go.work", "go.mod") ?? "";
    const manifest = (await repository.text(source)) ?? "";
    const workspace = source.endsWith("go.work");
    const modules = workspace ? (manifest.match(/(?<=^(?:use)?[ \t]{1,8})\.[\w./-]*/gm) ?? []) : ["."];
    return {
      source,
      install: ["go mod download"],
      test: [`go test ${modules.map((path) => quote(`${path.replace(/\/$/, "")}/...`)).join(" ")}`],
      workspace,
      version: goVersion(manifest),
    };
  },

  // The official image forbids Go to fetch the newer toolchain that a module or a tool may ask for.
  bootstrap: () => ({ commands: [], variables: { GOTOOLCHAIN: "auto" } }),
};

/** In an old module, the `go` line names only the language's version, which every later Go builds. */
export function goVersion(manifest: string): string {
  const version = /^toolchain go(\S+)/m.exec(manifest)?.[1] ?? /^go (\S+)/m.exec(manifest)?.[1] ?? "";
  return compareVersions(version, "1.19") >= 0 ? version : "";
}
