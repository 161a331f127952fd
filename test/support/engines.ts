import { execa, execaSync } from "execa";
import { CONTAINER_LABEL } from "../../src/sandbox/engines/container.ts";

/** An image with sh and git that the engines already have. `.ci/services` builds one. */
export const TEST_IMAGE = process.env.COUNTERSIGN_TEST_IMAGE ?? "localhost/countersign-test:bookworm";

function engine(name: "docker" | "podman" | "bwrap", check: string[]) {
  let present: boolean | undefined;
  return {
    name,
    /** Looked up on first use, as most suites never ask. */
    get present() {
      present ??= !execaSync(name, check, { reject: false, timeout: 60_000 }).failed;
      return present;
    },
  };
}

/** The isolating engines. Pass `present` to `describeWith`. */
export const ENGINES = [
  engine("docker", ["image", "inspect", TEST_IMAGE]),
  engine("podman", ["image", "inspect", TEST_IMAGE]),
  engine("bwrap", ["--unshare-all", "--ro-bind", "/", "/", "true"]),
];

/** The ids of sandbox containers, running or not. Give the run's label, since other suites start theirs meanwhile. */
export async function leftoverContainers(name: string, label?: string) {
  if (name !== "docker" && name !== "podman") return [];
  const filter = label === undefined ? CONTAINER_LABEL : `${CONTAINER_LABEL}=${label}`;
  const { stdout } = await execa(name, ["ps", "--all", "--quiet", `--filter=label=${filter}`], { lines: true });
  return stdout;
}

/** The environment with which the product uses this engine. */
export function engineSettings(name: string) {
  const { DOCKER_HOST, CONTAINERS_CONF, CONTAINERS_STORAGE_CONF } = process.env;
  return {
    DOCKER_HOST,
    CONTAINERS_CONF,
    CONTAINERS_STORAGE_CONF,
    COUNTERSIGN_SANDBOX: name,
    COUNTERSIGN_IMAGE: TEST_IMAGE,
  };
}
