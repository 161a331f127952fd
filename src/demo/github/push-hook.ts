/** Git's proc-receive hook: the only one that can word the reason after "[remote rejected]", as GitHub does. */
export const PUSH_HOOK = `#!/bin/sh
set -f

packet() {
  size=$(dd bs=1 count=4 2>/dev/null)
  [ "\${size:-0000}" != 0000 ] && line=$(dd bs=1 count=$((0x$size - 4)) 2>/dev/null | tr -d '\\000')
}
say() { printf '%04x%s' $((\${#1} + 4)) "$1"; }

while packet; do :; done
say version=1
printf 0000

set --
while packet; do set -- "$@" $line; done

while [ $# -gt 0 ]; do
  old=$1 new=$2 ref=$3
  shift 3
  case " $SIGNED_BRANCHES " in
  *" \${ref#refs/heads/} "*)
    echo "error: GH013: Repository rule violations found for $ref." >&2
    echo "- Commits must have verified signatures." >&2
    say "ng $ref push declined due to repository rule violations"
    continue
    ;;
  esac
  workflow=$(git log --format= --name-only "$new" --not --branches -- .github/workflows 2>/dev/null | head -n 1)
  # A new branch is refused too for a workflow that no branch has in that version, whichever commit wrote it.
  case $old$ref in
  0000000000000000000000000000000000000000refs/heads/*)
    if git cat-file -e "$new:.github/workflows" 2>/dev/null; then
      known=$(git for-each-ref --format='%(objectname)' refs/heads | xargs -I{} git ls-tree -r {} -- .github/workflows)
      stale=$(git ls-tree -r "$new" -- .github/workflows | grep -vxF "$known" | cut -f 2 | head -n 1)
      workflow=\${workflow:-$stale}
    fi
    ;;
  esac
  case " $PROTECTED_BRANCHES " in
  *" \${ref#refs/heads/} "*)
    echo "error: GH006: Protected branch update failed for $ref." >&2
    say "ng $ref protected branch hook declined"
    ;;
  *)
    if [ -n "$workflow" ] && [ "$WORKFLOWS_PERMISSION" != write ]; then
      say "ng $ref refusing to allow a GitHub App to create or update workflow \\\`$workflow\\\` without \\\`workflows\\\` permission"
    else
      say "ok $ref"
      say "option fall-through"
    fi
    ;;
  esac
done
printf 0000
`;
