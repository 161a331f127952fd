// Finds the jobs that test a repository's projects.
import { posix } from "node:path";
import type { Toolchain } from "../../../config/schema/environment.ts";
import type { Project } from "../languages/language.ts";
import { type Command, type Plan, skip, testsOf } from "../plan.ts";
import { contains, type Data, list, type Repository, record, text, texts } from "../repository.ts";
import { placeOf, readDocument } from "./document.ts";
import { evaluate, holds, type Scope } from "./expressions.ts";
import { baseScope, readJob } from "./job.ts";
import { isOtherShare, legsOf, ordinaryFirst } from "./matrix.ts";

const MAX_WORKFLOWS = 12;
const MAX_JOBS = 40;
const MAX_TRIED_LEGS = 3;
const MAX_SHARES = 15;
const MAX_NESTING = 3;
const LEAST_SCORE = -4;

export type Preferred = Readonly<Record<Toolchain, string>>;

interface Candidate {
  readonly id: string;
  readonly workflow: Data;
  readonly job: Data;
  readonly scope: Scope;
  readonly score: number;
}

const SIDELINES =
  /e2e|end-to-end|integration|smoke|browser|playwright|cypress|fuzz|miri|bench|perf|codspeed|nightly|canary|msrv|\bmin|legacy|\bold|compat|downstream|external|ecosystem|cross|wasm|\bdeno\b|android|\bdocs?\b|example|lint|format|style|typ(?:e|ing)|codeql|secur|audit|sanitiz|docker|deploy|publish|release|pages|autofix|sonar|native|graal/;

/** How much a name sounds like the ordinary tests. */
function scoreOfName(name: string): number {
  const words = name.toLowerCase().replaceAll("_", "-");
  const plain = /^(?:(?:run|unit)[- ]?)?(?:tests?|testing|specs?|unit|ci)$/.test(words)
    ? 4
    : /^(?:build|main)$/.test(words)
      ? 3.5
      : /test|spec|unit/.test(words)
        ? 3
        : /\b(?:ci|build|main|check)/.test(words)
          ? 2
          : 0;
  return plain - (words.match(SIDELINES) ? 5 : 0);
}

/** The job of `copilot-setup-steps.yml`. */
export async function readSetupSteps(
  repository: Repository,
  path: string,
  preferred: Preferred,
): Promise<Plan | undefined> {
  const workflow = await readDocument(repository, path, "workflow");
  const job = record(workflow, "jobs", "copilot-setup-steps");
  const [scope] = job.steps ? linuxLegs(job, baseScope("workflow_dispatch"), preferred) : [];
  return scope && readJob(repository, workflow, job, scope);
}

export interface TestJobs {
  /** For each project, the job that is likeliest to run its ordinary tests. With no project, one that tests anything. */
  readonly jobs: ReadonlyMap<Project | undefined, Plan>;
  /** Projects that only a job such as `e2e` or `wasm` tests, while another has ordinary tests. */
  readonly sidelines: readonly Project[];
}

export async function findTestJobs(
  repository: Repository,
  paths: readonly string[],
  projects: readonly Project[],
  preferred: Preferred,
): Promise<TestJobs> {
  const nameOf = (path: string): string => posix.parse(path).name;
  const ranked = [...paths].sort((a, b) => scoreOfName(nameOf(b)) - scoreOfName(nameOf(a))).slice(0, MAX_WORKFLOWS);
  const wanted = projects.length > 0 ? projects : [undefined];
  const best = new Map<Project | undefined, { plan: Plan; score: number; ofName: number }>();
  const others: Candidate[] = [];
  const canImprove = (score: number): boolean =>
    wanted.some((project) => score > (best.get(project)?.score ?? LEAST_SCORE));

  let jobs = 0;
  for (const path of ranked) {
    // No job scores more than its names do, so most files need no parsing.
    const ofFile = scoreOfName(nameOf(path)) / 2;
    if (!canImprove(ofFile + 4) || !/\b(?:pull_request|push|merge_group)\b/.test((await repository.text(path)) ?? ""))
      continue;
    const workflow = await readDocument(repository, path, "workflow");
    const event = eventOf(workflow.on);
    if (!event) continue;
    const candidates = await candidatesOf(repository, workflow, baseScope(event), ofFile, preferred, 0);
    for (const candidate of candidates.sort((a, b) => b.score - a.score)) {
      others.push(candidate);
      if (!canImprove(candidate.score) || ++jobs > MAX_JOBS) continue;
      const plan = await readCandidate(repository, candidate, preferred);
      if (!plan) continue;
      for (const project of wanted) {
        const score = candidate.score - drawbacks(plan, project, projects);
        if (score > (best.get(project)?.score ?? LEAST_SCORE))
          best.set(project, { plan, score, ofName: candidate.score });
      }
    }
  }

  const hasOrdinary = [...best.values()].some(({ ofName }) => ofName > 0);
  const sidelines = projects.filter((project) => hasOrdinary && (best.get(project)?.ofName ?? 0) < 0);
  for (const project of sidelines) {
    skip(
      repository,
      `The project of ${project.source}`,
      project.source,
      "CI tests it only in a job for special tests.",
    );
    best.delete(project);
  }

  const taken = [...best.values()].map(({ plan }) => plan.source);
  const files = new Set(taken.map((source) => source.replace(/:\d+$/, "")));
  for (const { id, job } of others) {
    const source = placeOf(job);
    if (files.has(source.replace(/:\d+$/, "")) && !taken.includes(source)) {
      skip(repository, `The job ${id}`, source, "Only the job that runs a project's ordinary tests is read.");
    }
  }
  return { jobs: new Map([...best].map(([project, { plan }]) => [project, plan])), sidelines };
}

/** Reads the most ordinary leg that has tests. Where the matrix deals the tests out, the other shares are added. */
async function readCandidate(
  repository: Repository,
  { workflow, job, scope }: Candidate,
  preferred: Preferred,
): Promise<Plan | undefined> {
  const legs = linuxLegs(job, scope, preferred);
  let first: Plan | undefined;
  for (const leg of legs.slice(0, MAX_TRIED_LEGS)) {
    const plan = await readJob(repository, workflow, job, leg);
    first ??= plan;
    if (!plan.commands.some(({ role }) => role === "test")) continue;
    const key = ({ text, folder, variables }: Command): string => JSON.stringify([text, folder, variables]);
    for (const share of legs
      .filter((other) => isOtherShare(record(leg.matrix), record(other.matrix)))
      .slice(0, MAX_SHARES)) {
      const known = new Set(plan.commands.map(key));
      const { commands } = await readJob(repository, workflow, job, share);
      plan.commands.push(...commands.filter((command) => !known.has(key(command))));
    }
    return plan;
  }
  // A job that only builds still says what the project needs. The usual tests are put at its end.
  const build = first?.commands.findLast(({ role }) => role === "build");
  if (build) first?.commands.push({ ...build, text: "", role: "test", lost: true });
  return build && first;
}

/** How much speaks against taking the plan for the project's tests. */
function drawbacks(plan: Plan, project: Project | undefined, projects: readonly Project[]): number {
  const tests = testsOf(plan, project, projects);
  const onlyBuilds = tests.every(({ text }) => text === "");
  if (tests.length === 0 || (onlyBuilds && !project?.test.length)) return Infinity;
  const managers = Object.keys(project?.managers ?? {});
  const usesManager = tests.some(({ programs = [] }) =>
    programs.some((program) => managers.some((name) => program.startsWith(name))),
  );
  const isLost = tests.every(({ lost }) => lost);
  const isPartial = project && !tests.some(({ folder }) => contains(folder, project.folder));
  return (
    plan.doubts +
    (onlyBuilds ? 5 : 0) +
    (isLost ? 1 : 0) +
    (isPartial ? 2 : 0) +
    (managers.length > 0 && !usesManager ? 0.25 : 0)
  );
}

/** The event by which the workflow checks a change. A push of tags alone is a release. */
function eventOf(on: unknown): string | undefined {
  const events = typeof on === "string" || Array.isArray(on) ? texts(on) : Object.keys(record(on));
  const push = record(on, "push");
  const isRelease = push.tags && !push.branches && !push["branches-ignore"];
  return ["pull_request", "merge_group", ...(isRelease ? [] : ["push"])].find((event) => events.includes(event));
}

async function candidatesOf(
  repository: Repository,
  workflow: Data,
  scope: Scope,
  base: number,
  preferred: Preferred,
  depth: number,
): Promise<Candidate[]> {
  const found: Candidate[] = [];
  for (const [id, value] of Object.entries(record(workflow.jobs)).slice(0, MAX_JOBS)) {
    const job = record(value);
    repository.spend(JSON.stringify([job.strategy, job.with, job.if]).length * 10);
    if (job.environment)
      skip(repository, `The job ${id}`, placeOf(job), "It deploys, or has an environment's secrets.");
    if (job.environment || holds(job.if, scope) === false || found.length >= MAX_JOBS) continue;
    const score = base + Math.min(scoreOfName(id), text(job.name).toLowerCase().match(SIDELINES) ? -1 : 4);
    const called = /^[.$]\/(\.github\/workflows\/[^/@]+)$/.exec(text(job.uses))?.[1];
    if (job.steps) found.push({ id, workflow, job, scope, score });
    else if (called && depth < MAX_NESTING) {
      const inner = await readDocument(repository, called, "workflow");
      const legs = linuxLegs(job, scope, preferred).map((leg) => record(evaluate(job.with, leg)));
      const given = legs.find((inputs) => !OTHER_SYSTEM.test(JSON.stringify(inputs)));
      const defaults = Object.entries(record(inner.on, "workflow_call", "inputs")).map(([name, input]) => [
        name,
        evaluate(record(input).default, scope),
      ]);
      const inputs = { ...Object.fromEntries(defaults), ...given };
      if (given)
        found.push(
          ...(await candidatesOf(repository, inner, { ...scope, inputs }, Math.min(score, base), preferred, depth + 1)),
        );
    } else if (job.uses && scoreOfName(id) > 0) {
      skip(repository, `The job ${id}`, placeOf(job), "It calls a workflow of another repository.");
    }
  }
  return found;
}

const OTHER_SYSTEM = /windows|macos|darwin|\bosx\b/i;

function linuxLegs(job: Data, scope: Scope, preferred: Preferred): Scope[] {
  const legs = ordinaryFirst(legsOf(evaluate(record(job.strategy).matrix, scope)), preferred);
  const scopes = legs.map((matrix) => ({ ...scope, matrix }));
  return scopes.filter((leg) => !OTHER_SYSTEM.test(JSON.stringify(list(evaluate(job["runs-on"], leg)))));
}
