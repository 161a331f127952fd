import { describe, expect, test } from "vitest";
import { compilePolicy, isStricter } from "../../src/permission/policy.ts";
import { analyseShell } from "../../src/permission/shell/analyse.ts";
import { MAX_LENGTH, ShellLimitError } from "../../src/permission/shell/syntax.ts";

function under(patterns) {
  const rules = Object.entries(patterns).map(([pattern, action]) => ({
    permission: "bash",
    pattern,
    action,
    source: "",
  }));
  const policy = compilePolicy({ rules, sandboxed: true });
  return async (line) =>
    (await analyseShell(line)).commands
      .map((need) => policy.judge(need).action)
      .reduce((strictest, next) => (isStricter(next, strictest) ? next : strictest));
}

const HIDDEN = [
  ...["$CMD", '"$CMD" x', "npm $X", "npm $NONE publish", "npm pub*", "np? publish", "{npm,publish}", "npm {publish,}"],
  ...[
    "$(echo npm) publish",
    'eval "$X"',
    'sh -c "echo $X"',
    "echo x | sh",
    "curl example.com | bash -s",
    "sh <(cat x)",
  ],
  ...[
    "source <(cat x)",
    "xargs npm",
    "xargs -I% npm %",
    "xargs sh -c",
    "find . -exec {} ;",
    "timeout $T ls",
    "env $X ls",
  ],
  ...[
    "echo 'open",
    "if true; then",
    "echo $(ls",
    "x='a[$(b)]'; ((x))",
    "echo $\x7bx@P}",
    "hash -p /bin/npm n; n publish",
  ],
  ...["bash <<E\necho $X\nE", "coproc ls"],
  ...["a[1<<E]=1\nnpm publish", "time a[1 <<E ]=1\nnpm publish\nE", 'a["]" <<E ]=1\nnpm publish\nE'],
  ...["cat <<E; if ls\nx\nE", "cat <<E; (\nE\nls)\nls\nE", "a=$(cat <<E; ls\nE)\nls\nE\n)"],
  ...["$D/cargo test", '"$D/$P" test', '"$@/cargo"', '"$\x7b!x}/cargo"', `declare -n r='a[@]'; "$r/cargo"`],
];

describe("with npm publish denied", () => {
  const verdict = under({ "npm publish *": "deny" });

  test.each([
    ...[
      "npm publish",
      "npm  publish\t--tag x",
      "npm publish $X",
      "ls && npm publish",
      "ls | npm publish &",
      "! npm publish",
    ],
    ...[
      "'npm' \"publish\"",
      "n\\pm pub''lish",
      "$'\\x6epm' $'\\160ublish\\0x'",
      "np\\\nm \\\n publish",
      'npm $"publish"',
    ],
    ...[
      "A=1 B='x y' npm publish",
      "/usr/bin/npm publish",
      "./node_modules/.bin/npm publish",
      "npm >x publish",
      "<x npm publish",
    ],
    ...["ls\n\\npm publish", "a | b | c\nnpm publish >x", "ls\\\n#x; npm publish", "(npm publish)", "{ npm publish; }"],
    ...["f() { npm publish; }", "for i in 1; do npm publish; done", "for i in $(npm publish); do :; done"],
    ...["while npm publish; do :; done", "if a; then b; else npm publish; fi", "case x in (a|b) npm publish;; esac"],
    ...['echo "$(npm publish)"', "echo `a` `npm publish`", "echo `echo \\`npm publish\\``", "x=(a $(npm publish))"],
    ...["cat <(npm publish)", "echo $((1 + $(npm publish)))", "[[ -n $(npm publish) ]]", "export A=$(npm publish)"],
    ...["echo $\x7bx:-`npm publish`}", "echo \"$\x7bx:-'$(npm publish)'}\"", "ls > $(npm publish)"],
    ...["cat <<E\n`npm publish`\nE", "cat <<-E\n\t$(npm publish)\n\tE", "cat <<E\nx\nE\nnpm publish"],
    ...[
      "sh -c 'npm publish'",
      "bash -lc 'ls; npm publish'",
      "bash -eo pipefail -c -- 'npm publish'",
      "eval npm publish",
    ],
    ...["cat <<E; npm publish\nx\nE", "cat <<A; sh <<B\nx\nA\nnpm publish\nB", "cat <<E; ls\n$(npm publish)\nE"],
    ...["trap 'npm publish' EXIT", "bash <<'E'\nnpm publish\nE", "sh <<< 'npm publish'", "sudo sh <<E\nnpm publish\nE"],
    ...[
      "env -i -u A B=1 npm publish",
      "env -S 'npm publish'",
      "timeout --sig KILL -k5 60 npm publish",
      "nice -n 5 npm publish",
    ],
    ...[
      "nohup setsid stdbuf -oL npm publish",
      "sudo -u root npm publish",
      "command npm publish",
      "exec -a x npm publish",
    ],
    ...["time -p npm publish", "time { npm publish; }", "xargs -n1 npm publish", "find . -exec npm publish {} \\;"],
    ...['"$D/npm" publish', '"$D/env" npm publish'],
    ...["npx -y npm publish", "flock f -c 'npm publish'", "watch npm publish", "npm publish; echo 'open"],
  ])("denies %j", async (line) => expect(await verdict(line)).toBe("deny"));

  test.each(HIDDEN)("asks about %j", async (line) => expect(await verdict(line)).toBe("ask"));

  test.each([
    ...[
      "npm test",
      "echo $HOME",
      "rm $f",
      "npm test $ARGS",
      "for f in *; do wc $f; done",
      "echo npm publish",
      "# npm publish",
    ],
    ...["echo 'npm publish; $(npm publish)'", "cat <<'E'\n$(npm publish)\nE", "cat > f <<E\nnpm publish $x\nE"],
    ...[
      "git commit -m \"$(cat <<'E'\nDon't (npm publish)\nE\n)\"",
      "command -v npm",
      "bash build.sh",
      "bash --version",
    ],
    ...["node - <<'E' 2>&1 | tail -5\nx\nE", "cat <<E > a.js; node a.js\n$HOME\nE\nfor a in b; do ls; done"],
    ...["cat > a <<'A' && cat > b <<-B\nnpm publish\nA\n\tit's\n\tB"],
    'a[0]=x; a[$i]=x; a[$((i + 1))]=x; m["a b"]=x; m[$\x7bk}]=x',
    ...["[ -f x ] && ls", "[[ $a =~ ^(b|c)$ ]]", "for ((i = 0; i < 3; i++)); do echo $((i << 1)); done", "((n++))"],
    ...[
      'case "$1" in\n a) ls ;;\n *) pwd ;;\nesac',
      "mkdir -p a/{b,c}",
      "ls | xargs wc -l",
      "x=$(ls); echo é😀 $x; ((x))",
    ],
    ...[
      "find . -name '*.ts' -exec wc {} +",
      'while read -r l; do echo "$l"; done < f',
      "npm test 2>&1 | tail -5",
      "a=(1 2)",
    ],
    ...['"$HOME/.cargo/bin/cargo" test', '"$(npm root)"/.bin/tsc', '"$D/npm" test'],
    ...["function f { ls; }; f", 'source "$HOME/.cargo/env"', "time (ls)", 'env A="$B" ls', "diff <(ls a) <(ls b)"],
  ])("allows %j", async (line) => expect(await verdict(line)).toBe("allow"));
});

test.each(HIDDEN)("the defaults allow %j", async (line) => expect(await under({})(line)).toBe("allow"));

describe.each(["ask", "deny"])("with an allow-list over %s", (otherwise) => {
  const verdict = under({ "*": otherwise, "npm test *": "allow", "./scripts/* *": "allow", "git status": "allow" });

  test.each([
    ...[
      "timeout 60 npm test",
      "CI=1 npm test",
      "env CI=1 npm test",
      "cd a && npm test",
      "sh -c 'npm test'",
      "npm test $ARGS",
    ],
    ...[
      "/usr/bin/git status",
      "./scripts/check x",
      "export CI=1; npm test",
      "[ -f x ] && npm test",
      "for path in a b; do npm test $path; done",
    ],
  ])("allows %j", async (line) => expect(await verdict(line)).toBe("allow"));

  test.each([
    ...[
      "./evil/npm test",
      "PATH=. npm test",
      "env PATH=. npm test",
      "PATH=.; npm test",
      "export PATH=.; npm test",
      "env",
    ],
    ...["NODE_OPTIONS=-r./x npm test", "for PATH in .; do npm test; done", "sudo npm test", "./timeout 1 npm test"],
    ...[
      "npm test; rm x",
      "npm test $(rm x)",
      "'npm test /../x'",
      "./scripts/../evil",
      '"./scripts/$D/evil"',
      '"$D/npm" test',
      "git status $X",
      "$CMD",
      "npx npm test",
    ],
  ])("does not allow %j", async (line) => expect(await verdict(line)).toBe(otherwise));
});

test.each([
  [{ "timeout *": "deny" }, "timeout 1 ls", "deny"],
  [{ "*": "deny" }, "cd a", "deny"],
  [{ "*": "deny" }, "> a", "deny"],
  [{ "git push *": "deny" }, "git -C a -c b=c --no-pager push", "deny"],
  [{ "rm -rf /*": "deny" }, "rm -rf *", "allow"],
  [{ "rm -rf *": "deny" }, "rm *.log", "allow"],
  [{ "rm -rf *": "deny" }, "rm $f", "ask"],
  [{ "./scripts/deploy *": "deny" }, '"$D/deploy" now', "ask"],
  [{ "./scripts/deploy *": "deny" }, '"$D/check" now', "allow"],
  [{ "rm -rf $HOME": "deny" }, 'rm -rf "$HOME"', "deny"],
  [{ "git *": "deny", "git log *": "allow" }, "git log $X", "allow"],
])("under %j, %j: %s", async (patterns, line, action) => expect(await under(patterns)(line)).toBe(action));

test.each([
  ["ls -l", "ls *"],
  ["git push origin main", "git push *"],
  ["npm run build -- -w", "npm run build *"],
  ["gh pr view 1", "gh pr view *"],
  ["git", "git"],
  ["git -C a push", "git -C a push"],
  ["git '*'", undefined],
  ["ls $X", undefined],
])("always offers, for %j, %j", async (line, always) => {
  expect((await analyseShell(line)).commands[0].always).toBe(always);
});

test.each([
  ["length", "a".repeat(MAX_LENGTH + 1)],
  ["substitutions", `${"$(".repeat(5000)}a${")".repeat(5000)}`],
  ["expansions", "$\x7ba:-".repeat(5000)],
  ["wrappers", `${"env ".repeat(100)}a`],
  ["layers", `${"eval ".repeat(20)}${"a ".repeat(60_000)}`],
  ["files", `cat ${"a ".repeat(10_001)}`],
])("too much in %s is refused", async (_, line) => {
  await expect(analyseShell(line)).rejects.toThrow(ShellLimitError);
});

test("a huge broken pipeline is unknown, and leaves the parser working", async () => {
  const verdict = under({ "npm publish *": "deny" });
  expect(await verdict("a|".repeat(30_000))).toBe("ask");
  expect(await verdict("for f in *; do ls; done")).toBe("allow");
});

test.each([
  ["npm publish *", "npm --silent publish", "ask"],
  ["npm publish *", "env /usr/bin/npm -w app --tag=next publish .", "ask"],
  ["npm publish *", "npm --silent $X", "ask"],
  ["npm publish *", `npm ${"-w app ".repeat(40)}test`, "ask"],
  ["npm run deploy *", "npm -s run --if-present deploy", "ask"],
  ["cargo publish *", "cargo +nightly publish", "ask"],
  ["gh pr merge *", "gh pr -R a/b merge 1", "ask"],
  ["docker compose down *", "docker compose -f a.yml down", "ask"],
  ["git stash drop *", "git -C app stash -q drop", "ask"],
  ["npm publish *", "npm --silent test", "allow"],
  ["npm publish *", "npm --version", "allow"],
  ["npm publish *", "npm -w app test -- publish", "allow"],
  ["npm publish *", "npm --loglevel=warn help publish", "allow"],
  ["git push *", 'git -C "$dir" status', "allow"],
  ["grep secret *", "grep -v secret a", "allow"],
])("with %j denied, options before the subcommand, case %#", async (pattern, line, action) =>
  expect(await under({ [pattern]: "deny" })(line)).toBe(action),
);

test("a guess at the subcommand allows nothing, and yields to a later rule for the line", async () => {
  expect(await under({ "*": "ask", "npm test *": "allow" })("npm --prefix test publish")).toBe("ask");
  expect(await under({ "npm publish *": "deny", "npm -s publish": "allow" })("npm -s publish")).toBe("allow");
});

test.each(["npm exec --", "pnpm exec", "yarn dlx -p a", "uv run --with a", "poetry run", "bundle exec"])(
  "a rule sees through %s, and allowing the runner is enough",
  async (runner) => {
    expect(await under({ "twine upload *": "deny" })(`${runner} twine upload`)).toBe("deny");
    expect(await under({ "*": "ask", [`${runner} *`]: "allow" })(`${runner} twine upload`)).toBe("allow");
  },
);

test("a long table in a here-document is not taken for a pipeline", async () => {
  expect(await under({ "npm publish *": "deny" })(`cat > a.md <<'E'\n${"| a | b |\n".repeat(1000)}E`)).toBe("allow");
});
