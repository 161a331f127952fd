// Runs a project's checks in a workspace, and reads which tests they ran.
import { offload } from "../../session/offload.ts";
import { hasFailed } from "../../session/proof.ts";
import type { Workspace } from "../sandbox.ts";
import { type CommandResult, runCommand } from "../setup/commands.ts";
import type { FullCheck } from "./compare.ts";
import { excerptOf } from "./results/failing-lines.ts";
import { readResults } from "./results/read.ts";

const LOG = { maxLines: 1_000_000, maxBytes: 16 * 2 ** 20 };
const REPORTS = { maxLines: 10_000_000, maxBytes: 32 * 2 ** 20 };
const JOURNALLED_CHARS = 16_000;
const HOUSEKEEPING_MS = 120_000;

/** A report counts only if it is newer than this file, so that none from the tree, `setup` or another check does. */
const MARK = ".git/countersign-began";
const BEGIN = `: >${MARK}; GOTOOLCHAIN=local go env GOFLAGS 2>/dev/null`;
const PRINT_REPORTS = String.raw`
  git -c core.quotePath=false ls-files -o -x node_modules -x .venv -x resources -x test-classes -- \
    '*TEST-*.xml' '*junit*.xml' '*report*.xml' '*result*.xml' 2>/dev/null |
  while IFS= read -r file; do
    [ "$file" -nt ${MARK} ] && [ -f "$file" ] && grep -q '<testsuite' "$file" && cat "$file" && printf '\0'
  done; : >${MARK}`;

/**
 * Gives the results of `setup` and `start`, and then runs every check, whatever has failed before it: a failure that
 * the base has too must not hide a later one.
 */
export async function runChecks(workspace: Workspace, commands: readonly string[]): Promise<FullCheck[]> {
  await workspace.ready;
  const checks = await Promise.all(workspace.results.map((result) => withLog(result, workspace)));
  if (workspace.results.some(isFinal)) return checks;

  const { sandbox, signal } = workspace;
  const print = async (command: string): Promise<string> =>
    (await sandbox.call("process.run", { command, timeoutMs: HOUSEKEEPING_MS, ...REPORTS }, { signal })).output;
  // These make pytest and Go name the tests that pass. Which tests they run stays the same.
  const variables = { PYTEST_ADDOPTS: "-rfEp $PYTEST_ADDOPTS", GOFLAGS: `-test.v ${await print(BEGIN)}`.trim() };
  for (const command of commands) {
    const result = await runCommand(workspace, "verify", command, { variables, ...LOG });
    const check = await withLog(result, workspace);
    const results = await readResults(check.log, result.fatal ? [] : (await print(PRINT_REPORTS)).split("\0"));
    const tests = results && { passed: results.passed, failed: results.failed, skipped: results.skipped };
    checks.push({ ...check, ...(results && { results, tests }) });
    if (isFinal(result)) break;
  }
  return checks;
}

function isFinal({ fatal, timedOut }: CommandResult): boolean {
  return fatal === true || timedOut === true;
}

async function withLog(
  { savedTo: _, fatal: __, refused: ___, ...check }: CommandResult,
  { sandbox: { root } }: Workspace,
): Promise<FullCheck> {
  // Under some engines each tree has another folder, which would make one failure look like two.
  const folder = new RegExp(`(?:file://|(?<![\\w./-]))${root.replace(/[^\w/-]/g, "\\$&")}(/|(?![\\w.-]))`, "g");
  const log = check.output.replace(folder, (_, slash) => (slash ? "" : "."));
  const room = JOURNALLED_CHARS / (hasFailed(check) ? 1 : 4);
  const output = log.length <= JOURNALLED_CHARS ? log : await offload({ excerptOf }, log.length, log, room);
  return { ...check, output, log };
}
