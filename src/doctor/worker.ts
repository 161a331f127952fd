import { execa } from "execa";
import { engineChoice } from "../cli/operator.ts";
import type { Layer } from "../config/layer.ts";
import { operatorDefaults } from "../config/load.ts";
import { checkGit } from "../git/check.ts";
import { probeEngine, probeLimits, selectEngine } from "../sandbox/engines.ts";
import type { Result } from "../sandbox/protocol/methods.ts";
import type { Engine } from "../sandbox/sandbox.ts";
import { type Check, type Finding, ok, skip, warn } from "./check.ts";

/** The first start of a sandbox may pull the image. */
const PULL_SECONDS = 300;
const PULL_FIRST = "Check that the engine runs. If the image is large, pull it first or raise --timeout.";

export const gitCheck: Check = {
  name: "git",
  ifSilent: "Check that `git --version` works.",
  run: () => checkGit().then(() => ok("It is recent enough.")),
};

export function sandboxChecks(env: NodeJS.ProcessEnv, operator: Layer): Check[] {
  const { image } = operatorDefaults(operator);
  let working: Engine | undefined;

  async function checkEngine(signal: AbortSignal): Promise<Finding> {
    const choice = engineChoice(undefined, env);
    const engine = await selectEngine(choice, { image, env, signal });
    if (choice === "docker" || choice === "podman") await reach(choice, env, signal);
    else if (choice !== "auto") await probeEngine(engine, image, env.COUNTERSIGN_DATA, signal);
    working = engine;
    if (choice !== "none") return ok(`${engine.name} works.`);
    return warn(
      "With none, the agent's commands run on this machine. Set COUNTERSIGN_SANDBOX to docker, podman or bwrap.",
    );
  }

  async function checkImage(signal: AbortSignal): Promise<Finding> {
    if (!working) return skip("It needs an engine that works.");
    if (working.name !== "docker" && working.name !== "podman") return skip(`The engine ${working.name} uses none.`);
    await probeEngine(working, image, env.COUNTERSIGN_DATA, signal).catch((cause: Error) => {
      const advice = "Set COUNTERSIGN_IMAGE to a Linux image with sh and git that the engine has or can pull.";
      const mounting = "If this is a container, mount the data folder at the path that it has on the host.";
      // Its first line blames the engine, which has just answered.
      const problem = cause.message.replace(/^The engine .*\n/, "");
      throw new Error(`${image} does not work. ${problem}\n${advice} ${mounting}`, { cause });
    });
    return ok(`A sandbox started from ${image}, and git ran in it.`);
  }

  async function checkLimits(signal: AbortSignal): Promise<Finding> {
    const keptBy = working && (await probeLimits(working, image, env.COUNTERSIGN_DATA, signal).catch(() => undefined));
    return keptBy ? limitsFinding(keptBy) : skip("It needs a sandbox that starts.");
  }

  return [
    { name: "engine", seconds: PULL_SECONDS, ifSilent: PULL_FIRST, run: checkEngine },
    { name: "image", seconds: PULL_SECONDS, ifSilent: PULL_FIRST, run: checkImage },
    { name: "limits", seconds: PULL_SECONDS, ifSilent: PULL_FIRST, run: checkLimits },
  ];
}

export function limitsFinding(keptBy: Result<"process.limits">): Finding {
  const list = (keeper: string): string =>
    new Intl.ListFormat("en-GB").format(Object.entries(keptBy).flatMap(([name, by]) => (by === keeper ? name : [])));
  const text = [
    list("kernel") && `The kernel limits ${list("kernel")}.`,
    `A watch limits ${list("watch")}, which a program can pass for a moment.`,
    list("nothing") &&
      `Nothing limits ${list("nothing")} here. Set COUNTERSIGN_SANDBOX to docker or podman or, on Linux, install util-linux.`,
  ];
  return (list("nothing") ? warn : ok)(text.filter(Boolean).join(" "));
}

async function reach(cli: string, env: NodeJS.ProcessEnv, cancelSignal: AbortSignal): Promise<void> {
  const options = {
    env,
    extendEnv: false,
    reject: false,
    cancelSignal,
    timeout: 20_000,
    killSignal: "SIGKILL",
  } as const;
  const { failed, code, stderr } = await execa(cli, ["version"], options);
  if (!failed) return;
  const other = "or set COUNTERSIGN_SANDBOX to another engine";
  if (code === "ENOENT") throw new Error(`${cli} is not on the PATH. Install it, ${other}.`);
  throw new Error(`${cli} does not answer. Start it and give this user access to it, ${other}.\n${stderr}`.trim());
}
