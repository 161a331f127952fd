import { record, text } from "../repository.ts";
import type { Language } from "./language.ts";

/** The image has one toolchain. Given a folder that it may write, rustup fetches another at Cargo's first use. */
export const OWN_RUSTUP = { RUSTUP_HOME: "$HOME/.rustup" };

export const rust: Language = {
  manifest: /^Cargo\.toml$/,
  versionFiles: [],
  programs: /^(?:cargo|rustc|rustup|maturin)$/,
  fetchesLate: true,

  async read(repository, folder) {
    const source = repository.first(folder, "Cargo.toml") ?? "";
    const workspace = "workspace" in (await repository.toml(source));
    const file = [folder, ""]
      .map((place) => repository.first(place, "rust-toolchain.toml", "rust-toolchain"))
      .find(Boolean);
    const written = (await repository.text(file))?.trim() ?? "";
    const toolchain = written.includes("[toolchain]") ? record(await repository.toml(file), "toolchain") : undefined;
    const channel = toolchain ? text(toolchain.channel) : written;
    const isInImage = !file || (/^\d+\.\d+\.\d+$/.test(channel) && !toolchain?.components && !toolchain?.targets);
    return {
      source,
      install: ["cargo fetch"],
      test: [`cargo test${workspace ? " --workspace" : ""} --no-fail-fast`],
      workspace,
      version: channel,
      variables: isInImage ? {} : OWN_RUSTUP,
    };
  },
};
