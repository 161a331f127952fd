name: Triage pull requests

# This event has the repository's secrets, even for a fork's pull request.
# Add no step that checks out or runs the pull request's code.
on:
  pull_request_target:
    types: [opened, reopened, ready_for_review]

permissions: {}

jobs:
  triage:
    if: github.event.sender.type != 'Bot' && !github.event.pull_request.draft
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
          model: openai/gpt-5
          state-key: ${{ secrets.COUNTERSIGN_STATE_KEY }}
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
