import { ABSENT } from "../../sandbox/protocol/constants.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { element } from "../../session/element.ts";
import { offload } from "../../session/offload.ts";
import { comparisonOf, describeEnding, hasFailed } from "../../session/proof.ts";
import type { Job } from "../job.ts";
import type { Blame } from "./prove.ts";
import repair from "./repair.md?raw";
import { excerptOf } from "./results/failing-lines.ts";
import { journalledChecks } from "./verify.ts";

/** Git's own folder is no part of the change, and has the same path in every sandbox. */
const LOG_FILE = ".git/failed-checks.log";
const EXCERPT_CHARS = 12_000;

/** Gives the model the failure to work on. Resolves to false when it has had its repairs, or made nothing of one. */
export async function requestRepair(job: Job, { tree, check }: Blame): Promise<boolean> {
  const { run, session, config } = job;
  const repairs = run.all("repair.requested");
  if (repairs.length >= config.proof.repairs || repairs.some((each) => each.tree === tree)) return false;

  const baseTree = run.all("tree.verified").findLast(({ subject }) => subject === "base")?.tree;
  const [own, old] = await Promise.all(
    [tree, baseTree].map(async (each) => {
      const checks = each ? await journalledChecks(job, each) : undefined;
      return checks?.find(({ phase, command }) => phase === check.phase && command === check.command);
    }),
  );
  const blamed = comparisonOf(run, tree)?.blamed;
  const attributes = {
    command: check.command,
    result: describeEnding(check),
    "tests-to-fix": blamed?.failures?.first.join("; "),
    "without-your-change": old && (hasFailed(old) ? "it fails too" : "it passes"),
    "whole-log": own && LOG_FILE,
  };
  const characters = (own?.log.length ?? 0) + (old?.log.length ?? 0);
  const lines = own ? await offload({ excerptOf }, characters, own.log, EXCERPT_CHARS, old?.log) : check.output;
  const text = `${repair.trim()}\n\n${element("failed-check", attributes, lines)}`;
  await session.record({ type: "repair.requested", tree }, { type: "message", text, synthetic: true });
  return true;
}

/** Puts all that the failed checks printed where the request for a repair says it is. */
export async function leaveCheckLog(job: Job, sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  const tree = job.run.all("repair.requested").at(-1)?.tree;
  const checks = tree && (await journalledChecks(job, tree));
  if (!checks) return;
  const logs = checks
    .filter(hasFailed)
    .map((check) => `$ ${check.command}\n${check.log}\n[It ${describeEnding(check)}.]\n`);
  const file = { path: LOG_FILE, replaces: ABSENT, base64: Buffer.from(logs.join("\n")).toString("base64") };
  await sandbox
    .call("file.store", { files: [file] }, { signal })
    .catch((err) => job.log.warn({ err }, "The log of the failed checks could not be left for the model"));
}
