// The steps that every kind of layer is made of.
import type { Params } from "../../sandbox/protocol/methods.ts";
import type { State, Step } from "./layer.ts";

/** Defines `install`, for the package manager that the image has. */
const INSTALL = `install() {
  if command -v apt-get >/dev/null; then
    apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@" &&
      rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
  elif command -v apk >/dev/null; then apk add --no-cache "$@"
  elif manager=$(command -v dnf || command -v microdnf || command -v yum); then
    "$manager" install -y "$@" && "$manager" clean all
  else echo "The image has no apt-get, apk or dnf to install $* with." >&2; return 1
  fi
}`;

export function runStep(title: string, command: readonly string[], { user, workdir, args, env }: State): Step {
  const inputs: Params["build.run"] = { command, user, cwd: workdir, env: { ...args, ...env } };
  return { title, inputs, apply: (builder) => builder.run(inputs) };
}

/** Runs a script of ours as root. Text from elsewhere goes in `args`. The script may call `install`. */
export function scriptStep(title: string, state: State, script: string, ...args: readonly string[]): Step {
  const command = ["/bin/sh", "-ec", `${INSTALL}\n${script}`, "sh", ...args];
  return runStep(title, command, { ...state, user: "0", workdir: "/" });
}
