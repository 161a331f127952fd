import { posix } from "node:path";

export interface WellKnown {
  readonly command: readonly string[];
  readonly extensions: readonly string[];
  /** The nearest folder with one of these is the project, where the program runs. Without one, the workspace is. */
  readonly markers?: readonly string[];
  /** Unless it is named in the configuration, it is used only under a folder with one of these. */
  readonly signs?: readonly string[];
}

const words = (text: string): string[] => text.split(" ");

function program(command: string, extensions: string, markers?: string, signs?: string): WellKnown {
  return {
    command: words(command),
    extensions: words(extensions),
    markers: markers?.split(" "),
    signs: signs?.split(" "),
  };
}

/** A formatter among several for its language, whose settings show that the project has chosen it. */
const chosenBy = (settings: string, command: string, extensions: string): WellKnown =>
  program(command, extensions, settings, settings);

const SCRIPTS = ".ts .tsx .mts .cts .js .jsx .mjs .cjs";
const PYTHON = ".py .pyi";
const C = ".c .h .cc .cpp .cxx .hh .hpp";
const NODE_PROJECT = "tsconfig.json jsconfig.json package.json";
const PYTHON_PROJECT = "pyrightconfig.json pyproject.toml setup.py setup.cfg";
const PRETTIER_SETTINGS = [
  ...["", ...words(".json .json5 .yaml .yml .toml .js .cjs .mjs .ts")].map((ending) => `.prettierrc${ending}`),
  ...words(".js .cjs .mjs .ts").map((ending) => `prettier.config${ending}`),
].join(" ");

/** For each file, the first that is installed is used. */
export const SERVERS: Readonly<Record<string, WellKnown>> = {
  deno: chosenBy("deno.json deno.jsonc", "deno lsp", SCRIPTS),
  // Only the native compiler, from version 7, has this file and is a server.
  tsc: program("tsc --lsp --stdio", SCRIPTS, NODE_PROJECT, "node_modules/typescript/lib/getExePath.js"),
  typescript: program("typescript-language-server --stdio", SCRIPTS, NODE_PROJECT),
  pyright: program("pyright-langserver --stdio", PYTHON, PYTHON_PROJECT),
  basedpyright: program("basedpyright-langserver --stdio", PYTHON, PYTHON_PROJECT),
  ty: program("ty server", PYTHON, PYTHON_PROJECT),
  pylsp: program("pylsp", PYTHON, PYTHON_PROJECT),
  gopls: program("gopls", ".go", "go.work go.mod"),
  rust: program("rust-analyzer", ".rs", "Cargo.lock"),
  clangd: program("clangd", C, "compile_commands.json compile_flags.txt .clangd"),
  jdtls: program("jdtls", ".java", "pom.xml build.gradle build.gradle.kts"),
  "ruby-lsp": program("ruby-lsp", ".rb .rake", "Gemfile"),
  intelephense: program("intelephense --stdio", ".php", "composer.json"),
  "lua-ls": program("lua-language-server", ".lua", ".luarc.json"),
  zls: program("zls", ".zig", "build.zig"),
  dart: program("dart language-server", ".dart", "pubspec.yaml"),
  bash: program("bash-language-server start", ".sh .bash"),
};

export const FORMATTERS: Readonly<Record<string, WellKnown>> = {
  biome: chosenBy(
    "biome.json biome.jsonc",
    "biome format --write --no-errors-on-unmatched",
    `${SCRIPTS} .json .jsonc .css`,
  ),
  prettier: chosenBy(PRETTIER_SETTINGS, "prettier --write", `${SCRIPTS} .json .css .scss .html .vue .md .yaml .yml`),
  ruff: chosenBy("ruff.toml .ruff.toml", "ruff format --no-cache --force-exclude", PYTHON),
  black: { ...program("black --quiet", PYTHON, "pyproject.toml"), signs: [] },
  gofmt: program("gofmt -w", ".go"),
  rustfmt: chosenBy("rustfmt.toml .rustfmt.toml", "rustfmt", ".rs"),
  "clang-format": chosenBy(".clang-format", "clang-format -i", C),
  shfmt: { ...program("shfmt -w", ".sh .bash"), signs: [] },
  zig: program("zig fmt", ".zig"),
  dart: program("dart format", ".dart"),
  terraform: program("terraform fmt", ".tf .tfvars"),
};

/** The protocol's names for languages, by ending. Any other is called as its ending is. */
const LANGUAGES = {
  typescript: ".ts .mts .cts",
  typescriptreact: ".tsx",
  javascript: ".js .mjs .cjs",
  javascriptreact: ".jsx",
  python: PYTHON,
  rust: ".rs",
  c: ".c .h",
  cpp: ".cc .cxx .hh .hpp",
  csharp: ".cs",
  ruby: ".rb .rake",
  kotlin: ".kt .kts",
  elixir: ".ex .exs",
  haskell: ".hs",
  shellscript: ".sh .bash",
  markdown: ".md",
  yaml: ".yml",
};

export function languageOf(path: string): string {
  const ending = posix.extname(path).toLowerCase();
  return Object.entries(LANGUAGES).find(([, endings]) => words(endings).includes(ending))?.[0] ?? ending.slice(1);
}
