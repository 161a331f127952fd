// Usage: npm run release -- v1.2.3 [--platforms linux-x64,linux-arm64]
// Builds HEAD into a tree that runs with no install, commits that on no branch and tags it. It pushes nothing.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, relative } from "node:path";
import { parseArgs } from "node:util";
import { installOnly, RUN_TIME } from "./action-packages.mjs";

const PLATFORMS = "linux-x64,linux-arm64,darwin-arm64,darwin-x64";

/** Every job downloads the tree. Of the shell grammar only the WASM is loaded, not its C source or native builds. */
const UNUSED = [
  /\.(?:map|d\.[cm]?ts)$/,
  /^node_modules\/(?:\.package-lock\.json|node-addon-api|node-gyp-build)$/,
  /^node_modules\/tree-sitter-bash\/(?!package\.json$|LICENSE$|tree-sitter-bash\.wasm$)/,
  /^node_modules\/@mixmark-io\/domino\/(?:test|\.yarn)$/,
];

function git(args, options) {
  return execFileSync("git", args, { encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], ...options }).trim();
}

/** From the commit rather than the checkout, so that nothing uncommitted is released. */
function buildTree(commit, platforms, scratch) {
  const [source, built, tree] = ["source", "built", "tree"].map((name) => join(scratch, name));
  const env = { ...process.env, GIT_INDEX_FILE: join(scratch, "source-index") };
  git(["read-tree", commit], { env });
  git(["checkout-index", "--all", `--prefix=${source}/`], { env });
  execFileSync(process.execPath, [join(source, "scripts/build-action.mjs"), built], { stdio: "inherit" });
  // Without --force, npm refuses the programs of other platforms.
  installOnly(built, [...RUN_TIME, ...platforms.map((name) => `@vscode/ripgrep-${name}`)], ["--force"]);

  const filter = (path) => !UNUSED.some((pattern) => pattern.test(relative(built, path)));
  for (const path of ["dist", "node_modules", "package.json"]) {
    cpSync(join(built, path), join(tree, path), { recursive: true, filter });
  }
  for (const path of ["action.yml", "LICENSE", "README.md"]) cpSync(join(source, path), join(tree, path));
  return tree;
}

function storeTree(folder, scratch) {
  const repository = { GIT_DIR: git(["rev-parse", "--absolute-git-dir"]), GIT_INDEX_FILE: join(scratch, "index") };
  const options = { cwd: folder, env: { ...process.env, ...repository, GIT_WORK_TREE: folder } };
  git(["-c", "core.autocrlf=false", "-c", "core.fileMode=true", "add", "--all", "--force"], options);
  return git(["write-tree"], options);
}

function release() {
  const options = { platforms: { type: "string", default: PLATFORMS } };
  const { values, positionals } = parseArgs({ options, allowPositionals: true });
  const [tag, major, preview] = /^(v\d+)\.\d+\.\d+(-\w+(?:\.\w+)*)?$/.exec(positionals.join(" ")) ?? [];
  if (!tag) throw new Error("Name the release, as in: npm run release -- v1.2.3");
  const platforms = values.platforms.split(",");
  const unknown = platforms.find((name) => !PLATFORMS.split(",").includes(name));
  if (unknown !== undefined) throw new Error(`"${unknown}" is not a platform. Choose among ${PLATFORMS}.`);
  if (git(["tag", "--list", tag])) throw new Error(`The tag ${tag} exists. Choose the next version.`);

  const source = git(["rev-parse", "HEAD"]);
  const scratch = mkdtempSync(join(tmpdir(), "countersign-release-"));
  try {
    const tree = storeTree(buildTree(source, platforms, scratch), scratch);
    const commit = git(["commit-tree", tree, "-p", source, "-m", `Build ${tag}`]);
    git(["tag", "--annotate", "--message", tag, tag, commit]);
    if (!preview) git(["update-ref", `refs/tags/${major}`, commit]);
    console.log(`${tag} is ${commit}, built from ${source}. To publish it:`);
    console.log(`  git push origin ${tag}${preview ? "" : ` +${major}`}`);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

try {
  release();
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
