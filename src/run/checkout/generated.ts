// What an installer or a build makes again, and so is neither copied nor protected.
import { posix } from "node:path";

const words = (text: string): ReadonlySet<string> => new Set(text.trim().split(/\s+/));

/** Nobody gives these names to a folder of their own. */
const ALWAYS = words(`
  node_modules bower_components __pycache__ .venv .tox .nox .mypy_cache .pytest_cache .ruff_cache .pnpm-store
  .next .nuxt .svelte-kit .turbo .parcel-cache .angular .docusaurus .dart_tool .stack-work .zig-cache`);
/** A project may keep its source under these, so they count only where git ignores them. */
const IF_IGNORED = words(`
  build .build _build dist dist-newstyle out .output target obj bin _site storybook-static coverage htmlcov .nyc_output
  vendor deps Pods Carthage DerivedData elm-stuff .eggs cache .cache .gradle .cxx .vite .astro .expo zig-out`);
const BUILD_VARIANT = /^(?:cmake-)?build[-_](?:debug|release|relwithdebinfo|minsizerel)$|\.egg-info$/i;
/** Tools put these into the folders that they own, whatever those are called. */
const MARKERS = words("CACHEDIR.TAG pyvenv.cfg conda-meta");
const COMPILED = /\.(?:o|obj|a|lib|so(?:\.\d+)*|dylib|dll|exe|pdb|rlib|wasm|node|jar|war|whl|apk|aab|pch|gch)$/;

/** Whether a folder that holds `names` is one of dependencies, builds or caches. */
export function isGenerated(folder: string, names: readonly string[]): boolean | "if ignored" {
  const name = posix.basename(folder);
  if (ALWAYS.has(name) || folder.endsWith(".terraform/providers") || names.some((each) => MARKERS.has(each)))
    return true;
  return IF_IGNORED.has(name) || BUILD_VARIANT.test(name) || names.includes("CMakeCache.txt") ? "if ignored" : false;
}

/** Whether an ignored file is what a compiler or linker wrote. Some disks mark every file as executable. */
export function isCompiled(path: string, mode: number): boolean {
  return COMPILED.test(path) || ((mode & 0o100) !== 0 && posix.extname(path) === "");
}
