name: Triage pull requests

on:
  pull_request:
    types: [opened, reopened, ready_for_review]
  # A fork's event gets no secrets, so its pull request waits for this. Remove it if you get none from forks.
  schedule:
    - cron: "23 * * * *"
  workflow_dispatch:

permissions: {}

jobs:
  triage:
    if: >-
      github.event_name != 'pull_request' ||
      github.event.sender.type != 'Bot' && !github.event.pull_request.draft &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 20
    permissions:
      contents: write
      issues: write
      pull-requests: write
      # For "review.auto", and for the commands that this job finds waiting in the thread.
      statuses: read
      actions: read
      checks: write
    steps:
      - uses: your-org/countersign@v1
        with:
          model: openai/gpt-6.1-sol
          state-key: ${{ secrets.COUNTERSIGN_STATE_KEY }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
