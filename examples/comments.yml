name: Countersign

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
        github.event.action == 'labeled' && github.event.label.name == 'agent' ||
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
      - uses: actions/cache/restore@v5
        continue-on-error: true
        with:
          path: ${{ runner.tool_cache }}/countersign/${{ github.repository_id }}
          key: countersign-newest
          restore-keys: countersign-
      - uses: your-org/countersign@v1
        with:
          model: openai/gpt-6.1-sol
          state-key: ${{ secrets.COUNTERSIGN_STATE_KEY }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
