// The layers that `toolchains` and `packages` add to an image.
import type { Toolchain } from "../../config/schema/environment.ts";
import { type Layer, layerOver } from "./layer.ts";
import { scriptStep } from "./steps.ts";

interface Parts {
  /** What the language's official image has it in. */
  readonly folders: readonly string[];
  /** Those whose files must not mix with another version's. */
  readonly replaced: readonly string[];
  readonly path?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Fails where the image lacks a library that the language needs. */
  readonly finish: string;
}

const IN_USR_LOCAL = ["/usr/local/bin", "/usr/local/lib", "/usr/local/include"];

const TOOLCHAINS: Readonly<Record<Toolchain, Parts>> = {
  node: {
    // Yarn is in /opt.
    folders: [...IN_USR_LOCAL, "/opt"],
    replaced: ["/usr/local/lib/node_modules/npm", "/usr/local/lib/node_modules/corepack", "/usr/local/include/node"],
    finish: "npm --version",
  },
  python: { folders: IN_USR_LOCAL, replaced: [], finish: "ldconfig; python3 -c 'import ssl, sqlite3, ctypes'" },
  ruby: { folders: IN_USR_LOCAL, replaced: [], finish: "ldconfig; gem --version" },
  go: { folders: ["/usr/local/go"], replaced: ["/usr/local/go"], path: "/usr/local/go/bin", finish: "go version" },
  rust: {
    folders: ["/usr/local/cargo", "/usr/local/rustup"],
    replaced: ["/usr/local/rustup"],
    path: "/usr/local/cargo/bin",
    env: { RUSTUP_HOME: "/usr/local/rustup" },
    finish: "command -v cc >/dev/null || install gcc libc6-dev; cargo --version",
  },
  java: {
    folders: ["/opt/java/openjdk", "/usr/share/maven"],
    replaced: ["/opt/java/openjdk", "/usr/share/maven"],
    path: "/opt/java/openjdk/bin:/usr/share/maven/bin",
    env: { JAVA_HOME: "/opt/java/openjdk" },
    finish: "mvn --version",
  },
};

/** `official` is the language's official image, in the version that is wanted. */
export function withToolchain(base: Layer, language: Toolchain, official: Layer): Layer {
  const { folders, replaced, path, env, finish } = TOOLCHAINS[language];
  const PATH = [path, base.state.env.PATH].filter(Boolean).join(":");
  const state = { ...base.state, env: { ...base.state.env, ...env, PATH } };
  const title = `Adding ${language} from ${official.image}`;
  const copies = folders.map((folder) => ({ sources: [folder], target: folder }));
  return layerOver(
    base,
    [
      scriptStep(title, state, 'rm -rf "$@"', ...replaced),
      {
        title: `Copying ${folders.join(", ")}`,
        inputs: copies,
        needs: official,
        async apply(builder) {
          for (const copy of copies) await builder.copyFromImage(official.image, copy);
        },
      },
      scriptStep(`Trying ${language}`, state, finish),
    ],
    state,
  );
}

export function withPackages(base: Layer, packages: readonly string[]): Layer {
  const names = [...new Set(packages)].sort();
  return layerOver(
    base,
    [scriptStep(`Installing ${names.join(", ")}`, base.state, 'install "$@"', ...names)],
    base.state,
  );
}

/** An image that was made for something else may lack git, or keep its tools in a home that is closed to others. */
export function fitForSandbox(base: Layer): Layer {
  const script = `command -v git >/dev/null || install git ca-certificates
mkdir -p /var/tmp && chmod 1777 /var/tmp
for home in /root /home/*; do [ ! -d "$home" ] || chmod a+rx "$home"; done`;
  return layerOver(base, [scriptStep("Making the image fit for a sandbox", base.state, script)], base.state);
}
