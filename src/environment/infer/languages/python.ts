import { quote } from "../plan.ts";
import { type Data, list, type Repository, record, text, texts } from "../repository.ts";
import type { Language } from "./language.ts";

const VENV = "$HOME/.venv";
/** Package managers have an environment of their own, since they remove from the project's what its lockfile lacks. */
export const TOOLS_PIP = '"$HOME/.local/bin/pip"';
const TOOLS = ["uv", "poetry", "pdm", "pipenv", "tox", "nox", "hatch"];

const FOR_TESTS = /^(?:tests?|testing)$/;
const FOR_DEVELOPMENT = /^dev(?:elop(?:ment)?)?$/;

export const python: Language = {
  manifest: /^(?:pyproject\.toml|setup\.py|requirements\.txt|Pipfile|uv\.lock|poetry\.lock|pytest\.ini|tox\.ini)$/,
  versionFiles: [".python-version"],
  programs: /^(?:python[\d.]*|pip[\d.x]*|uvx?|poetry|pdm|pipenv|hatch|[tn]ox|py\.?test|unittest|coverage|ruff|mypy)$/,

  async read(repository, folder) {
    const has = (...names: string[]): string | undefined => repository.first(folder, ...names);
    const manifest = await repository.toml(has("pyproject.toml"));
    const poetry = record(manifest, "tool", "poetry");
    const tox = await readTox(repository, folder, manifest);
    const legacy = (await Promise.all([has("setup.py"), has("setup.cfg")].map((path) => repository.text(path)))).join();

    const wanted = (names: readonly string[], fromTox: readonly string[]): string[] => {
      const forTests = names.filter((name) => FOR_TESTS.test(name) || fromTox.includes(name));
      return forTests.length > 0 ? forTests : names.filter((name) => FOR_DEVELOPMENT.test(name));
    };
    const declared = [
      ...Object.keys(record(manifest, "project", "optional-dependencies")),
      ...Object.keys(record(poetry.extras)),
      ...(/extras_require/.test(legacy)
        ? (legacy.match(/(?<=["'\n])(?:tests?|testing|dev)(?=["']?\s*[:=])/g) ?? [])
        : []),
    ];
    const extras = [...new Set([...wanted(declared, tox.extras), ...tox.extras])];
    const groups = wanted(Object.keys(record(manifest["dependency-groups"])), tox.groups);
    const flags = (flag: string, values: readonly string[]): string =>
      values.map((value) => ` ${flag} ${quote(value)}`).join("");

    const hasTests =
      repository.below(folder, /^(?!\.|venv\/)(?:.*\/)?(?:test_[^/]*|[^/]*_test|tests?|conftest)\.py$|^tests?\/.*\.py$/)
        .length > 0 ||
      has("pytest.ini") !== undefined ||
      "pytest" in record(manifest.tool) ||
      /["\n]pytest\b/i.test(JSON.stringify(manifest) + (await requirementsText(repository, folder)));
    const isDjango = has("manage.py") && !has("pytest.ini", "conftest.py") && !("pytest" in record(manifest.tool));
    const usual = isDjango ? "python manage.py test" : "python -m pytest";
    const test = tox.commands.length > 0 ? tox.commands : hasTests ? [usual] : [];
    const runner = test.includes("python -m pytest") ? ["pytest"] : [];
    const others = [...new Set([...tox.dependencies, ...hatchDependencies(manifest), ...runner])];
    const pip = (words: readonly string[]): string[] =>
      words.length > 0 ? [`python -m pip install ${words.map(quote).join(" ")}`] : [];
    const common = {
      test,
      version: text(record(manifest.project)["requires-python"]) || text(record(poetry.dependencies).python),
      workspace: "workspace" in record(manifest, "tool", "uv"),
    };

    const managed = (manager: string, source: string, install: string): Awaited<ReturnType<Language["read"]>> => ({
      ...common,
      source,
      install: [install, ...pip(others)],
      managers: { [manager]: "" },
    });
    const [uvLock, poetryLock, pdmLock, pipfile] = ["uv.lock", "poetry.lock", "pdm.lock", "Pipfile"].map((name) =>
      has(name),
    );
    if (uvLock) {
      const all = common.workspace ? " --all-packages" : "";
      return managed(
        "uv",
        uvLock,
        `uv sync --frozen --inexact${all}${flags("--extra", extras)}${flags("--group", groups)}`,
      );
    }
    if (poetryLock || poetry.dependencies || poetry.group) {
      const optional = Object.keys(record(poetry.group)).filter((name) => FOR_TESTS.test(name));
      const install = `poetry install --no-interaction${flags("--extras", extras)}${flags("--with", optional)}`;
      return managed("poetry", poetryLock ?? has("pyproject.toml") ?? "", install);
    }
    if (pdmLock) return managed("pdm", pdmLock, "pdm install");
    if (pipfile) return managed("pipenv", pipfile, "pipenv install --dev");

    const isPackage = manifest.project || manifest["build-system"] || has("setup.py");
    const words = [
      ...(isPackage ? ["-e", extras.length > 0 ? `.[${extras.join(",")}]` : "."] : []),
      ...requirementFiles(repository, folder).flatMap((name) => ["-r", name]),
      ...groups.flatMap((name) => ["--group", name]),
      ...others,
    ];
    return {
      ...common,
      source: has("pyproject.toml", "setup.py", "requirements.txt", "pytest.ini", "tox.ini") ?? "",
      // Only a recent pip knows --group.
      install: [...(groups.length > 0 ? pip(["--upgrade", "pip"]) : []), ...pip(words)],
    };
  },

  bootstrap(managers, installs) {
    const tools = TOOLS.filter((name) => managers.has(name)).map((name) => {
      const version = managers.get(name) ?? "";
      return /^\d+\.\d+\.\d+$/.test(version) ? `${name}==${version}` : name;
    });
    const own = `python3 -m venv "$HOME/.local"${tools.length > 0 ? ` && ${TOOLS_PIP} install ${tools.join(" ")}` : ""}`;
    return {
      commands: [
        `python3 -m venv "${VENV}"`,
        ...(tools.length > 0 || installs.some((line) => line.includes(TOOLS_PIP)) ? [own] : []),
      ],
      variables: {
        VIRTUAL_ENV: VENV,
        ...(managers.has("uv") && { UV_PROJECT_ENVIRONMENT: VENV, UV_PYTHON: `${VENV}/bin/python` }),
      },
    };
  },
};

/** The project's own requirements, and those for its tests or else for its development. */
function requirementFiles(repository: Repository, folder: string): string[] {
  const named = (kind: string): string[] =>
    repository.below(folder, new RegExp(`^(?:requirements[-_./](?:${kind})|(?:${kind})[-_/]requirements)\\.txt$`));
  const more = [named("tests?|testing"), named("dev|development")].find((files) => files.length > 0) ?? [];
  return [...(repository.first(folder, "requirements.txt") ? ["requirements.txt"] : []), ...more];
}

async function requirementsText(repository: Repository, folder: string): Promise<string> {
  const paths = requirementFiles(repository, folder).map((name) => repository.first(folder, name));
  return `\n${(await Promise.all(paths.map((path) => repository.text(path)))).join("\n")}`;
}

function hatchDependencies(manifest: Data): string[] {
  const environments = record(manifest, "tool", "hatch", "envs");
  const chosen = record(environments["hatch-test"] ?? environments.test ?? environments.default);
  return [...texts(chosen.dependencies), ...texts(chosen["extra-dependencies"])].filter((name) => !name.includes("{"));
}

interface Tox {
  readonly dependencies: string[];
  readonly extras: string[];
  readonly groups: string[];
  /** Empty unless all of them can run without tox. */
  readonly commands: string[];
}

/**
 * What tox's default environment installs and runs. Tox itself is not used: it builds and installs the package at each
 * run, which needs the network, and its environments are not the one that a plain `pytest` finds.
 */
async function readTox(repository: Repository, folder: string, manifest: Data): Promise<Tox> {
  const inline = record(manifest, "tool", "tox");
  const ini = (await repository.text(repository.first(folder, "tox.ini"))) ?? text(inline.legacy_tox_ini);
  const section = ini.split(/^(?=\[)/m).find((part) => part.startsWith("[testenv]")) ?? "";
  const entries = section.replace(/\\\n/g, " ").split(/^(?=\w)/m);
  const base = record(
    inline.env_run_base ?? (await repository.toml(repository.first(folder, "tox.toml"))).env_run_base,
  );

  const lines = (key: string): string[] => {
    const entry = entries.find((candidate) => candidate.split("=", 1).join("").trim().toLowerCase() === key) ?? "";
    const written = entry.slice(entry.indexOf("=") + 1).split("\n");
    const fromToml = list(base[key]).map((item) => (Array.isArray(item) ? texts(item).join(" ") : text(item)));
    return [...written, ...fromToml]
      .map((line) => line.replace(/(?:^|\s)#.*/, "").trim())
      .map((line) => line.replace(/\{posargs(?::([^{}]*))?\}/g, "$1").replace(/\{(?:toxinidir|tox_root)\}/g, "."))
      .map((line) =>
        line
          .replace(/\{env_?python\}/g, "python")
          .replace(/\s+/g, " ")
          .trim(),
      )
      .filter(Boolean);
  };
  // A line such as `py38: mock` holds for some environments only.
  const isPlain = (line: string): boolean => !/^[\w!,.{}-]+ ?: |[{}]/.test(line);
  const names = (key: string): string[] =>
    lines(key)
      .filter(isPlain)
      .flatMap((line) => line.split(/[, ]+/));
  const commands = lines("commands");
  const isEnough = ["commands_pre", "changedir", "change_dir", "setenv", "set_env"].every((key) => !lines(key)[0]);
  const runsAlone = (line: string): boolean => isPlain(line) && !/^-|\binstall\b/.test(line);
  return {
    dependencies: lines("deps")
      .filter(isPlain)
      .flatMap((line) => /^(-[rce]) ?(.+)/.exec(line)?.slice(1) ?? [line]),
    extras: names("extras"),
    groups: names("dependency_groups"),
    commands: isEnough && commands.every(runsAlone) && /test/.test(commands.join()) ? commands : [],
  };
}
