// Walks one leg of one job, as a runner would, and runs nothing.
import { posix } from "node:path";
import { emptyPlan, missingValue, type Plan, SECRET, skip, UNKNOWN, type Variables, WHY, WORKSPACE } from "../plan.ts";
import { type Data, inside, list, type Repository, record, text, texts } from "../repository.ts";
import { addWorkflowService, variablesOf } from "../services.ts";
import { folderAt, readScript, type Written } from "../shell/script.ts";
import { languageNamed, qualified, versionOf } from "../versions.ts";
import { readAction } from "./actions.ts";
import { placeOf, readDocument } from "./document.ts";
import { evaluate, holds, type Scope } from "./expressions.ts";

const MAX_STEPS = 200;
const MAX_NESTING = 5;

/** Images that hold a system and nothing else. A job installs its tools in them as root. */
const BARE_SYSTEM =
  /^(?:[\w.]+\/library\/)?(?:ubuntu|debian|alpine|fedora|centos|archlinux|rockylinux|buildpack-deps)\b/;

/** Variables that serve a runner's log or its paths, or that the sandbox sets itself. */
const RUNNERS_OWN =
  /COLOR|^(?:CI|HOME|TERM|GO(?:PATH|BIN|CACHE|MODCACHE|PROXY|TOOLCHAIN)|(?:CARGO|GEM)_HOME|RUSTC_WRAPPER|VIRTUAL_ENV|UV_(?:PYTHON\w*|SYSTEM_PYTHON|PROJECT_ENVIRONMENT)|POETRY_VIRTUALENVS\w+|TOX_?\w+|(?:GITHUB|RUNNER|ACTIONS|SCCACHE)_\w+|\w+_CACHE_DIR|\w+_PROXY)$/i;

export function baseScope(event: string): Scope {
  const unknown = { "*": UNKNOWN };
  return {
    github: {
      ...unknown,
      event_name: event,
      workspace: WORKSPACE,
      token: SECRET,
      // The run is for a change on a branch of its own, so what is done only for main or for a tag is left out.
      ref: event === "pull_request" ? "refs/pull/1/merge" : "refs/heads/change",
      ref_name: "change",
      ref_type: "branch",
    },
    runner: { ...unknown, os: "Linux", arch: "X64", temp: "/tmp", debug: "", environment: "github-hosted" },
    secrets: { "*": SECRET },
    vars: unknown,
    needs: unknown,
    strategy: unknown,
  };
}

interface Walk {
  readonly repository: Repository;
  readonly plan: Plan;
  /** The job's variables, and what its steps have added so far. */
  readonly variables: Record<string, string>;
  /** Where the repository is checked out, below the runner's workspace. */
  root: string;
  steps: number;
  /** Set once the job has fetched files that a sandbox will not have. */
  refusal?: string;
}

export async function readJob(repository: Repository, workflow: Data, job: Data, outer: Scope): Promise<Plan> {
  const plan = emptyPlan(placeOf(job));
  repository.spend(JSON.stringify([workflow.env, job.env, job.services]).length);
  const env = variablesOf(evaluate(workflow.env, outer));
  for (const [name, service] of Object.entries(record(evaluate(job.services, { ...outer, env })))) {
    addWorkflowService(plan, name, placeOf(record(job.services)) || plan.source, service);
  }
  const services = [...plan.services].map(([name, { value }]) => [
    name,
    { ports: hostPorts(value.ports, record(evaluate(job.services, outer), name)) },
  ]);
  const scope = { ...outer, job: { "*": UNKNOWN, status: "success", services: Object.fromEntries(services) } };

  const container = evaluate(job.container, { ...scope, env });
  await readContainer(plan, text(record(container).image ?? container), record(container));
  const variables = {
    ...env,
    ...variablesOf(record(container).env),
    ...variablesOf(evaluate(job.env, { ...scope, env })),
  };
  for (const [name, value] of Object.entries(variables)) {
    const why = missingValue(value);
    if (why) skip(plan, `The variable ${name}`, plan.source, why);
  }

  const walk: Walk = { repository, plan, variables, root: "", steps: 0 };
  const defaults = { ...record(workflow, "defaults", "run"), ...record(job, "defaults", "run") };
  await readSteps(walk, list(job.steps), { scope, defaults, variables: {}, depth: 0 });
  plan.variables = { ...forSandbox(walk, variables, true), ...plan.variables };
  return plan;
}

/** For `job.services.NAME.ports[5432]`. */
function hostPorts(moved: readonly string[] = [], service: Data): Data {
  const own = texts(service.ports)
    .map((port) => port.replace(/^.*:|\/.*/g, ""))
    .map((port) => [port, port]);
  return Object.fromEntries([...own, ...moved.map((port) => port.split(":").reverse())]);
}

async function readContainer(plan: Plan, image: string, { credentials }: Data): Promise<void> {
  if (!image) return;
  const { source } = plan;
  const language = qualified(image).startsWith("docker.io/library/") ? languageNamed(image) : undefined;
  const why = missingValue(image + JSON.stringify(credentials)) ?? (BARE_SYSTEM.test(image) && "It has no toolchain.");
  if (why) return skip(plan, `The container ${image}`, source, why);
  if (!language || language === "java") {
    plan.image = { value: qualified(image), source };
    return;
  }
  // The slim and Alpine variants have no git.
  const value = await versionOf(language, image.split(":")[1] ?? "latest");
  plan.languages.add(language);
  if (value) plan.versions[language] = { value, source };
}

/** What the steps of a job or of a composite action share. */
interface Frame {
  readonly scope: Scope;
  readonly defaults: Data;
  readonly variables: Variables;
  readonly depth: number;
  readonly refusal?: string;
  readonly optional?: boolean;
}

async function readSteps(walk: Walk, steps: readonly unknown[], frame: Frame): Promise<void> {
  const { repository, plan } = walk;
  const outputs: Record<string, unknown> = {};
  for (const step of steps.map((item) => record(item))) {
    const source = placeOf(step) || plan.source;
    if (++walk.steps > MAX_STEPS) return skip(plan, "Further steps", source, `At most ${MAX_STEPS} steps are read.`);
    const before = { ...frame.scope, steps: outputs, env: { ...walk.variables, ...frame.variables } };
    repository.spend(JSON.stringify([step, before.env]).length);
    const own = { ...frame.variables, ...variablesOf(evaluate(step.env, before)) };
    const scope = { ...before, env: { ...walk.variables, ...own } };
    const value = (node: unknown): string => text(evaluate(node, scope)).trim();
    const uses = value(step.uses);
    const results: Record<string, string> = /(?:^|\/)cache\b/.test(uses) ? {} : { "*": UNKNOWN };
    if (step.id) outputs[text(step.id)] = { outputs: results, outcome: "success", conclusion: "success" };

    const runs = holds(step.if, scope);
    if (runs === false) {
      skip(plan, value(step.run) || `uses: ${uses}`, source, "Its `if` does not hold for a change on this Linux leg.");
      delete results["*"];
      continue;
    }
    const refusal =
      frame.refusal ??
      walk.refusal ??
      (missingValue(Object.values(own).join()) === WHY.secret ? WHY.secret : undefined) ??
      (/^(?:publish|deploy|release)\b(?! (?:build|mode))/i.test(value(step.name)) ? WHY.publishes : undefined);
    const optional = frame.optional || value(step["continue-on-error"]) === "true";
    const inputs = record(evaluate(step.with, scope));

    if (/^actions\/checkout@/i.test(uses)) {
      if (inputs.repository && !missingValue(text(inputs.repository))) {
        skip(plan, `The checkout of ${text(inputs.repository)}`, source, "It is another repository.");
        walk.refusal = "It works with another repository's files.";
        plan.doubts++;
      } else walk.root = fromWorkspace(text(inputs.path));
      continue;
    }
    if (/\/download-artifact@/i.test(uses)) walk.refusal = "It works with files that another job made.";
    const local = /^[.$]\//.test(uses) ? inside("", belowRoot(walk, uses.slice(2)) ?? uses.slice(2)) : undefined;
    if (
      local !== undefined &&
      frame.depth < MAX_NESTING &&
      (await readComposite(walk, local, inputs, { ...frame, scope, variables: own, refusal, optional }))
    )
      continue;

    const script = uses ? await readAction(repository, plan, uses, inputs, source) : value(step.run);
    if (!script) continue;
    const settings = uses ? inputs : { ...frame.defaults, ...step };
    const folder = folderAt("", belowRoot(walk, value(settings["working-directory"])) ?? "..");
    const shell = value(settings.shell);
    const written = await readScript(repository, plan, {
      text: script,
      name: value(step.name),
      folder: folder ?? "",
      variables: forSandbox(walk, scope.env),
      source,
      optional,
      refusal:
        refusal ??
        (folder === undefined ? "It runs outside the repository, or in a folder that is not known." : undefined) ??
        (/^(?:(?:ba)?sh\b|$)/.test(shell) ? undefined : `It is written for ${shell}.`),
    });
    applyWritten(walk, written, results);
  }
}

function applyWritten({ variables }: Walk, written: Written, outputs: Record<string, string>): void {
  for (const { file, value } of written) {
    const [name = "", content = ""] = value.split(/=(.*)/s);
    if (file === "GITHUB_OUTPUT") outputs[name] = content;
    else if (file === "GITHUB_ENV") Object.assign(variables, variablesOf({ [name]: content }));
    else if (!missingValue(value)) {
      const folder = /^[/$~]/.test(value) ? value.replace(/^~/, "$HOME") : posix.join(WORKSPACE, value);
      variables.PATH = `${folder}:${variables.PATH ?? "$PATH"}`;
    }
  }
}

/** False if the folder holds no composite action. */
async function readComposite(walk: Walk, folder: string, given: Data, frame: Frame): Promise<boolean> {
  const documents = ["action.yml", "action.yaml"].map((name) =>
    readDocument(walk.repository, posix.join(folder, name), "action"),
  );
  const action = (await Promise.all(documents)).find(({ runs }) => record(runs).steps);
  if (!action) return false;
  const defaults = Object.entries(record(action.inputs)).map(([name, input]) => [
    name,
    evaluate(record(input).default, frame.scope),
  ]);
  const inputs = Object.entries({ ...Object.fromEntries(defaults), ...given }).map(([name, value]) => [
    name,
    text(value),
  ]);
  const github = { ...record(frame.scope.github), action_path: posix.join(WORKSPACE, folder) };
  const scope = { ...frame.scope, github, inputs: Object.fromEntries(inputs) };
  await readSteps(walk, list(record(action.runs).steps), { ...frame, scope, defaults: {}, depth: frame.depth + 1 });
  return true;
}

function fromWorkspace(path: string): string {
  return posix.normalize(path.replace(WORKSPACE, ".")).replace(/^\.\/?$|\/$/, "");
}

/** A path of the runner's workspace, from the repository's root. */
function belowRoot({ root }: Walk, written: string): string | undefined {
  const path = fromWorkspace(written);
  if (root === "") return path;
  return `${path}/`.startsWith(`${root}/`) ? path.slice(root.length + 1) : undefined;
}

function forSandbox({ root }: Walk, variables: Variables, knownOnly = false): Variables {
  const isKept = ([name, value]: [string, string]): boolean =>
    missingValue(value) ? !knownOnly : !RUNNERS_OWN.test(name) && !(root && value.includes(WORKSPACE));
  return Object.fromEntries(Object.entries(variables).filter(isKept));
}
