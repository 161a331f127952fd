import { TOOLCHAINS } from "../../config/schema/environment.ts";
import type { Project } from "./languages/language.ts";
import { type Plan, skip, type Versions } from "./plan.ts";
import { findProjects, pinnedVersions } from "./projects.ts";
import type { Repository } from "./repository.ts";
import { DEFAULT_VERSIONS } from "./versions.ts";
import type { TestJobs } from "./workflow/workflows.ts";

/** What each of a repository's files says. */
export interface Sources {
  readonly projects: readonly Project[];
  /** The job that tests each project. */
  readonly jobs: ReadonlyMap<Project | undefined, Plan>;
  /** What says how to set up, apart from any tests: Copilot's setup steps, or a devcontainer. */
  readonly preparation?: Plan;
  /** The plans in use, from the one that counts most. */
  readonly plans: readonly Plan[];
  readonly versions: Versions;
}

const WORKFLOWS = ".github/workflows";

/** The parsers of workflows and shell scripts are loaded only for a repository that has some. */
export async function readSources(repository: Repository): Promise<Sources> {
  const found = await findProjects(repository);
  const pinned = await pinnedVersions(repository, found);
  const {
    steps,
    jobs = new Map<Project | undefined, Plan>(),
    sidelines = [],
  } = await readWorkflows(repository, found, pinned);
  const projects = found.filter((project) => !sidelines.includes(project));
  const inOrder = [steps, ...projects.map((project) => jobs.get(project)), jobs.get(undefined)];
  const plans = [...new Set(inOrder.filter((plan) => plan !== undefined))];

  const container = await readContainer(repository, plans);
  if (container) plans.push(container);
  const versions = Object.assign({}, pinned, ...plans.map((plan) => plan.versions).reverse());
  return { projects, jobs, preparation: steps ?? (jobs.size === 0 ? container : undefined), plans, versions };
}

async function readWorkflows(
  repository: Repository,
  projects: readonly Project[],
  pinned: Versions,
): Promise<{ steps?: Plan } & Partial<TestJobs>> {
  const paths = repository.below(WORKFLOWS, /^[^/]+\.ya?ml$/).map((name) => `${WORKFLOWS}/${name}`);
  if (paths.length === 0) return {};
  const preferred = { ...DEFAULT_VERSIONS };
  // A manifest names the oldest version that works. A version file names the one that people use.
  for (const name of TOOLCHAINS) {
    const pin = pinned[name];
    if (pin && !projects.some(({ source }) => source === pin.source)) preferred[name] = pin.value;
  }

  const { readSetupSteps, findTestJobs } = await import("./workflow/workflows.ts");
  const own = paths.find((path) => /\/copilot-setup-steps\.\w+$/.test(path));
  const others = paths.filter((path) => path !== own);
  const steps = own ? await orNote(repository, own, readSetupSteps(repository, own, preferred)) : undefined;
  const jobs = await orNote(repository, WORKFLOWS, findTestJobs(repository, others, projects, preferred));
  return { steps, ...jobs };
}

async function readContainer(repository: Repository, ofWorkflows: readonly Plan[]): Promise<Plan | undefined> {
  const path =
    repository.first("", ".devcontainer/devcontainer.json", ".devcontainer.json") ??
    repository.below("", /^\.devcontainer\/[^/]+\/devcontainer\.json$/)[0];
  if (!path) return undefined;
  if (ofWorkflows.some(({ image, languages }) => image ?? languages.size > 0)) {
    skip(repository, "The devcontainer", path, "A workflow describes the environment.");
    return undefined;
  }
  const { readDevcontainer } = await import("./devcontainer.ts");
  return orNote(repository, path, readDevcontainer(repository, path));
}

function orNote<T>(repository: Repository, path: string, work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: Error) => void repository.unreadable(path, error.message));
}
