name: Repair failed CI

on:
  workflow_run:
    workflows: [CI] # The name of the workflow to watch.
    types: [completed]
    # Otherwise a repair that fails would be repaired in turn.
    branches-ignore: ["agent/**", "agent-*"]

permissions: {}

# Only a branch's latest failure is worth repairing.
concurrency:
  group: repair-${{ github.event.workflow_run.head_repository.full_name }}-${{ github.event.workflow_run.head_branch }}

# An ask opens an issue. The reply to it is taken up by the workflow in comments.yml.
jobs:
  repair:
    # This event has the repository's secrets, so a fork's commit must not get this far.
    if: >-
      github.event.workflow_run.conclusion == 'failure' &&
      github.event.workflow_run.head_repository.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      issues: write
      pull-requests: write
      checks: write
    steps:
      - uses: your-org/countersign@v1
        with:
          model: openai/gpt-6.1-sol
          state-key: ${{ secrets.COUNTERSIGN_STATE_KEY }}
          prompt: >-
            The workflow ${{ github.event.workflow.path }} failed on this commit. Run its checks,
            find the cause and fix it. Do not weaken or skip a test. If you cannot
            reproduce the failure, say so and change nothing.
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
