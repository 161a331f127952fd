/** The project has no public address yet. */
export const PLACEHOLDER_ACTION = "your-org/countersign@v1";

export const TRIGGER_LABEL = "agent";

/** What a workflow must pass on for a provider: a secret, and perhaps a plain variable. */
export interface Access {
  readonly secret: string;
  readonly variable?: string;
}

const CACHE_PATH = `\${{ runner.tool_cache }}/countersign/\${{ github.repository_id }}`;

const RESTORE_CACHE = `      - uses: actions/cache/restore@v5
        continue-on-error: true
        with:
          path: ${CACHE_PATH}
          key: countersign-newest
          restore-keys: countersign-`;

/** `action` and `model` must have been checked: they are written as they are. */
export function renderWorkflow(action: string, model: string, { secret, variable }: Access): string {
  const env = [`${secret}: \${{ secrets.${secret} }}`, ...(variable ? [`${variable}: \${{ vars.${variable} }}`] : [])];
  return `name: Countersign

on:
  issue_comment:
    types: [created]
  issues:
    types: [opened, labeled, assigned, closed]
  # Closing removes a thread's stored state. A fork's pull request loses it when the next thread is closed.
  pull_request:
    types: [opened, labeled, assigned, closed]
  pull_request_review:
    types: [submitted]
  pull_request_review_comment:
    types: [created]

permissions: {}

# Add no concurrency group. A thread's jobs already take turns, and a group would
# hold "/agent stop" and approvals behind the job that they are meant for.
jobs:
  agent:
    # This only saves runner time: the Action checks the command and its author.
    # The label and the assignee must also be under "triggers" in .github/agent.yml.
    if: >-
      github.event.action == 'closed' ||
      github.event.sender.type != 'Bot' && (
        github.event.action == 'labeled' && github.event.label.name == '${TRIGGER_LABEL}' ||
        github.event.action == 'assigned' && github.event.assignee.login == vars.COUNTERSIGN_ASSIGNEE ||
        github.event.review.state == 'changes_requested' && startsWith(github.event.pull_request.head.ref, 'agent') ||
        github.event.action == 'opened' && (
          contains(github.event.issue.body || github.event.pull_request.body, '/agent') ||
          contains(github.event.issue.body || github.event.pull_request.body, '@countersign')
        ) ||
        (
          contains(github.event.comment.body || github.event.review.body, '/agent') ||
          contains(github.event.comment.body || github.event.review.body, '@countersign') ||
          startsWith(github.event.comment.body, 'yes') ||
          startsWith(github.event.comment.body, 'ok') ||
          startsWith(github.event.comment.body, 'approve') ||
          contains(github.event.comment.body, 'go ahead') ||
          github.event.comment.in_reply_to_id && (
            contains(github.event.comment.body, 'approve') ||
            contains(github.event.comment.body, 'always') ||
            contains(github.event.comment.body, 'deny')
          )
        ) && (
          !contains(github.event.comment.body, '<!-- countersign:') ||
          !endsWith(github.event.comment.body, '-->') ||
          contains(github.event.comment.body, '> <!-- countersign:') ||
          startsWith(github.event.comment.body, '/agent') ||
          startsWith(github.event.comment.body, '@countersign')
        )
      )
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      issues: write
      pull-requests: write
      statuses: read
      actions: read
      checks: write
    steps:
${RESTORE_CACHE}
      - uses: ${action}
        with:
          model: ${model}
          state-key: \${{ secrets.COUNTERSIGN_STATE_KEY }}
        env:
${env.map((line) => `          ${line}`).join("\n")}
`;
}

/** GitHub lets a job that a comment started read its cache, and not write it. So another workflow fills it. */
export function renderCacheWorkflow(action: string): string {
  return `name: Countersign cache

# Builds the default branch's environment, so that the agent's jobs need not. It calls no model.
# Give its step the same state-key, config and sandbox as the agent's.
on:
  push:
    paths: [.github/agent.yml, "**/*.lock", "**/*-lock.*", "**/go.sum", "**/pom.xml", "**/requirements*.txt"]
  schedule:
    - cron: "41 4 * * *"
  workflow_dispatch:

permissions: {}

jobs:
  cache:
    if: github.event_name != 'push' || github.ref_name == github.event.repository.default_branch
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
${RESTORE_CACHE}
      - id: warm
        uses: ${action}
        with:
          warm-cache: true
          state-key: \${{ secrets.COUNTERSIGN_STATE_KEY }}
      - if: steps.warm.outputs.cache-key != ''
        uses: actions/cache/save@v5
        with:
          path: ${CACHE_PATH}
          key: \${{ steps.warm.outputs.cache-key }}
`;
}
