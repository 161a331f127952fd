// Bundles the command, the Action and the tool host into dist/.
import { chmod, copyFile, rm } from "node:fs/promises";
import { build } from "esbuild";

const shared = {
  bundle: true,
  platform: "node",
  target: "node20.19",
  loader: { ".md": "text", ".css": "text", ".tsv": "text" },
  logLevel: "warning",
};

// These find files beside their own code, or belong to the server, where start-up time matters little.
const external = [
  "@electric-sql/pglite",
  "@octokit/rest",
  "@octokit/webhooks",
  "@vscode/ripgrep",
  "bullmq",
  "drizzle-orm",
  "ioredis",
  "pg",
  "probot",
  "web-tree-sitter",
];

const asModule = {
  format: "esm",
  external,
  // Bundled CommonJS packages call `require` for Node's own modules.
  banner: {
    js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
  },
};

/** Zod's translations are half of its size, and Node would parse them at every start. */
const englishOnly = {
  name: "english-only",
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: 'export { default as en } from "./en.js";' })),
};

await rm("dist", { recursive: true, force: true });
await Promise.all([
  build({
    entryPoints: [
      { in: "src/web/main.ts", out: "page" },
      { in: "src/web/page.css", out: "page" },
    ],
    outdir: "dist/web",
    bundle: true,
    format: "esm",
    minify: true,
    logLevel: "warning",
  }),
  build({ ...shared, entryPoints: ["src/client/index.ts"], outfile: "dist/client.js", format: "esm" }),
  build({ ...shared, entryPoints: ["src/host/entry.ts"], outfile: "dist/host.cjs", format: "cjs" }),
  build({ ...shared, entryPoints: ["src/git/launcher.ts"], outfile: "dist/git-launcher.cjs", format: "cjs" }),
  build({
    ...shared,
    entryPoints: ["src/extensions/code-mode/interpreter.ts"],
    outfile: "dist/interpreter.cjs",
    format: "cjs",
  }),
  build({
    ...shared,
    entryPoints: ["src/extensions/plugins/runner/main.ts"],
    outfile: "dist/plugin-runner.cjs",
    format: "cjs",
    // It is sent into each sandbox that needs it.
    minifyWhitespace: true,
  }),
  build({ ...shared, ...asModule, entryPoints: ["src/run/offloaded.ts"], outfile: "dist/offloaded.js" }),
  build({
    ...shared,
    entryPoints: ["src/extensions/plugins/helper.ts"],
    outfile: "dist/plugin.js",
    format: "esm",
    external: ["zod"],
  }),
  build({
    ...shared,
    ...asModule,
    entryPoints: { cli: "src/cli/main.ts", action: "action/main.ts" },
    outdir: "dist",
    splitting: true,
    chunkNames: "chunks/[name]-[hash]",
    plugins: [englishOnly],
    // Its default build finds its own modules in a way that a bundler cannot follow.
    alias: { "jsonc-parser": "jsonc-parser/lib/esm/main.js" },
  }),
]);
await copyFile("src/extensions/plugins/api.d.ts", "dist/plugin.d.ts");
await chmod("dist/cli.js", 0o755);
