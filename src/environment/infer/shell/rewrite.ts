import { TOOLS_PIP } from "../languages/python.ts";

/** From a runner's ways to a sandbox's: no root, one Python environment, one machine for all the tests. */
const REWRITES: readonly (readonly [RegExp, RegExp, string])[] = [
  [/^sudo (?:-\S+ )*(?:npm|pip|python|gem|chmod|mkdir) /, /^sudo (?:-\S+ )*/, ""],
  [/RUNNER_TEMP/, /\$(?:RUNNER_TEMP\b|\{RUNNER_TEMP\})/g, "/tmp"],
  [/GITHUB_STEP_SUMMARY/, /\$(?:GITHUB_STEP_SUMMARY\b|\{GITHUB_STEP_SUMMARY\})/g, "/dev/null"],
  [/venv\/bin\//, /(?<=^| )(?:\.\/)?\.?venv\/bin\/(?!activate)/g, ""],
  [
    /^(?:python[\d.]* -m )?pipx install (?!.*(?:uv|poetry|pdm|pipenv|tox|nox|hatch)\b)/,
    /^.*?pipx install/,
    `${TOOLS_PIP} install`,
  ],
  [/\bpip[\d.]* (?:install|sync) /, / --(?:user|system|break-system-packages)(?= |$)/g, ""],
  // A copy of the package would not follow the changes to its source.
  [/\bpip[\d.]* install /, /(?<!-e|--editable|-r|-c) (["']?\.(?:\[[\w, -]*\])?["']?)(?= |$)/, " -e $1"],
  [/\buvx? /, / (?:--python[ =]|-p (?=["']?(?:python)?3))\S+/, ""],
  [/\buv sync\b(?!.*--inexact)/, /\buv sync\b/, "uv sync --inexact"],
  [/\buv /, / --(?:no-editable|exact)(?= |$)/g, ""],
  [/playwright install/, / --with-deps\b/, ""],
  [/--(?:shard|splits|partition)/, / --(?:shard(?:-id)?|num-shards|splits|group(?=[ =]\d)|partition)[ =]\S+/g, ""],
  [/\bcargo /, / (?:--target[ =]["']?x86_64-unknown-linux-gnu["']?|\+stable)(?= |$)/g, ""],
  // A build scan is published on the web.
  [/\bgradlew? /, / --scan(?= |$)/g, ""],
  [/\bmvnw? /, / (?:-X|--debug)(?= |$)/g, ""],
];

export function rewrite(statement: string): string {
  return REWRITES.reduce((text, [when, from, to]) => (when.test(text) ? text.replace(from, to) : text), statement);
}
