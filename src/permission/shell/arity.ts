import { GAP } from "../wildcard.ts";

/** How many leading words name a command. The longest listed beginning decides, and the default is one. */
const ARITY: ReadonlyMap<string, number> = new Map([
  ...arity(2, "git, npm, npx, pnpm, yarn, bun, bunx, deno, node, cargo, go, make, just, mvn, gradle, dotnet, swift"),
  ...arity(2, "python, python3, pip, pip3, uv, uvx, poetry, ruby, gem, bundle, rake, composer, php, mix, sh, bash"),
  ...arity(2, "docker, podman, kubectl, helm, terraform, pulumi, apt, apt-get, brew, systemctl, sudo, source, ."),
  ...arity(3, "gh, aws, az, gcloud, git stash, git remote, git config, git submodule, git worktree, go mod"),
  ...arity(3, "npm run, npm exec, pnpm run, pnpm exec, pnpm dlx, yarn run, yarn dlx, bun run, deno task"),
  ...arity(3, "python -m, python3 -m, uv run, uv pip, poetry run, bundle exec"),
  ...arity(3, "docker compose, docker container, docker image, docker network, docker volume, podman compose"),
]);

const MAX_READINGS = 32;

/** The pattern that `always` offers for a command. There is none if it would hold wildcards that the command supplied. */
export function alwaysPattern(words: readonly string[]): string | undefined {
  const length = nameLength(words);
  const name = words.slice(0, length);
  // `git *` or `git -C *` would cover every subcommand.
  const named = name.length === length && !name.at(-1)?.startsWith("-");
  const kept = (named ? name : words).join(" ");
  return /[*?]/.test(kept) ? undefined : named ? `${kept} *` : kept;
}

/**
 * The command without the options that stand among the words of its name: `npm publish` for `npm --silent publish`.
 * Only the program knows which of them take a value, so each is read both ways.
 */
export function readingsOf(words: readonly string[]): string[] {
  const readings: string[] = [];
  const extend = (name: readonly string[], from: number): void => {
    if (name.length >= nameLength(name) || from >= words.length) {
      if (from > name.length) readings.push([...name, ...words.slice(from)].join(" "));
      return;
    }
    let mayBeValue = false;
    for (let index = from; index < words.length && readings.length <= MAX_READINGS; index++) {
      const word = words[index] ?? "";
      const isOption = /^[-+]/.test(word);
      if (!isOption) extend([...name, word], index + 1);
      if (!isOption && !mayBeValue) return;
      mayBeValue = isOption && !word.includes("=");
    }
    if (from > name.length) readings.push([...name, ...words.slice(from)].join(" "));
  };
  extend(words.slice(0, 1), 1);
  return readings.length > MAX_READINGS ? [`${words[0]} ${GAP.text}`] : readings;
}

function nameLength(words: readonly string[]): number {
  return ARITY.get(words.slice(0, 2).join(" ")) ?? ARITY.get(words[0] ?? "") ?? 1;
}

function arity(length: number, commands: string): [string, number][] {
  return commands.split(", ").map((command) => [command, length]);
}
