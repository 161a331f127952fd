import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { folderFiles } from "../../config/files/folder.ts";
import { infer } from "../../environment/infer.ts";
import { checkoutFolder } from "../checkout.ts";
import { UsageError } from "../exit.ts";
import { printable } from "../terminal.ts";
import { renderConfig } from "./config.ts";
import { chooseModel } from "./model.ts";
import { PLACEHOLDER_ACTION, renderCacheWorkflow, renderWorkflow } from "./workflow.ts";

const WORKFLOW = ".github/workflows/countersign.yml";
const CACHE_WORKFLOW = ".github/workflows/countersign-cache.yml";
const CONFIG = ".github/agent.yml";

/** `countersign init`. Gives what to tell the person: what was written, and what is left for them to do. */
export async function init(
  options: { dir: string; model?: string; action?: string },
  env: NodeJS.ProcessEnv = {},
): Promise<string> {
  const { model, access, remarks } = chooseModel(options.model, env);
  const action = options.action?.trim() ?? PLACEHOLDER_ACTION;
  if (!/^\w[\w.-]*\/[\w./-]+@[\w./-]+$/.test(action)) {
    throw new UsageError(`Set --action to OWNER/REPO@REF, such as ${PLACEHOLDER_ACTION}.`);
  }
  const folder = await checkoutFolder(options.dir);
  const files = folderFiles(folder);
  const inference = await infer(files);

  async function create(path: string, text: string): Promise<{ created: boolean; report: string }> {
    const twin = path.replace(/\.yml$/, ".yaml");
    const taken = (await files.read(twin)) ? twin : !(await writeNew(join(folder, path), text)) && path;
    return { created: !taken, report: taken ? `Kept ${taken}, which exists.` : `Wrote ${path}.` };
  }
  const workflow = await create(WORKFLOW, renderWorkflow(action, model, access));
  const cache = await create(CACHE_WORKFLOW, renderCacheWorkflow(action));
  const config = await create(CONFIG, renderConfig(inference));

  const root = repositoryRoot(folder);
  const steps = [
    root &&
      root !== folder &&
      `GitHub reads .github only at a repository's root, which is ${root}. Move the files there, or run init there.`,
    (workflow.created || cache.created) &&
      action === PLACEHOLDER_ACTION &&
      `In .github/workflows, replace the placeholder ${action} with the repository and ref of your copy of Countersign.`,
    config.created &&
      (inference.parts.verify
        ? "Try the project's setup and tests in a sandbox: countersign verify"
        : `No tests were found. Set image, setup and verify in ${CONFIG}.`),
    `Store the model's key: gh secret set ${access.secret}`,
    access.variable && `Set the provider's variable: gh variable set ${access.variable}`,
    "Store a key for parked sessions, so that they outlive the model's key: openssl rand -base64 32 | gh secret set COUNTERSIGN_STATE_KEY",
    'Under Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests".',
    'Commit the files to the default branch, then comment "/agent help" on an issue.',
  ].filter(Boolean);
  const numbered = steps.map((step, index) => `${index + 1}. ${step}`);
  return [
    workflow.report,
    cache.report,
    config.report,
    ...(config.created ? inference.notes.map(printable) : []),
    ...(workflow.created ? remarks : []),
    "",
    "Next:",
    ...numbered,
  ].join("\n");
}

function repositoryRoot(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return dirname(folder) === folder ? undefined : repositoryRoot(dirname(folder));
}

/** False if something, even a broken link, is already there. */
async function writeNew(path: string, text: string): Promise<boolean> {
  await mkdir(dirname(path), { recursive: true });
  try {
    await writeFile(path, text, { flag: "wx" });
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "EEXIST") return false;
    throw error;
  }
}
