import type { Ecosystem } from "./ecosystem.ts";

/** Cargo.lock goes on naming a source that has been replaced. */
export const cargo: Ecosystem = async ({ mirror, scoped }) => {
  const tables = scoped.map(({ scope, url }) => `[registries.${scope}]\nindex = "sparse+${url}"\n`);
  if (mirror) {
    tables.push('[source.crates-io]\nreplace-with = "countersign"\n');
    tables.push(`[source.countersign]\nregistry = "sparse+${mirror.url}"\n`);
  }
  return { files: { ".cargo/config.toml": tables.join("") } };
};
