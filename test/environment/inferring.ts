import { stringify } from "yaml";
import { infer } from "../../src/environment/infer.ts";

/** The values that are inferred from these files, with `sources`, `skipped` and `notes` beside them. */
export async function inferred(files, given = {}) {
  const { parts, skipped, notes } = await infer(
    {
      read: async (path) => (path in files ? Buffer.from(files[path]) : undefined),
      list: async () => Object.keys(files).sort(),
    },
    given,
  );
  const column = (name) => Object.fromEntries(Object.entries(parts).map(([key, part]) => [key, part[name]]));
  return { ...column("value"), sources: column("source"), skipped, notes };
}

export const manifest = (scripts = {}, more = {}) =>
  JSON.stringify({ scripts: { test: "vitest run", ...scripts }, devDependencies: { vitest: "4" }, ...more });

export const NODE = { "package.json": manifest(), "package-lock.json": "{}" };
export const PYTHON = { "pyproject.toml": '[project]\nname = "a"\n', "tests/test_a.py": "" };
export const GO = { "go.mod": "module example.com/a\n\ngo 1.24.2\n" };
export const CI = ".github/workflows/ci.yml";
export const VENV = 'python3 -m venv "$HOME/.venv"';

/** A workflow with one job. A step that is text is a `run`. */
export function workflow(steps, job = {}, top = {}) {
  const all = steps.map((step) => (typeof step === "string" ? { run: step } : step));
  return stringify({
    on: ["push", "pull_request"],
    ...top,
    jobs: { test: { "runs-on": "ubuntu-latest", ...job, steps: all } },
  });
}

/** Writes `${{ text }}`. */
export const expression = (text) => `$${"{{"} ${text} }}`;
