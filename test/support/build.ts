import { execa } from "execa";

/** Tests start the built tool host and command, so they must match the source. */
export default async function build() {
  await execa("node", ["scripts/build.mjs"]);
}
