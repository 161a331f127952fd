name: Countersign cache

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
      - uses: actions/cache/restore@v5
        continue-on-error: true
        with:
          path: ${{ runner.tool_cache }}/countersign/${{ github.repository_id }}
          key: countersign-newest
          restore-keys: countersign-
      - id: warm
        uses: your-org/countersign@v1
        with:
          warm-cache: true
          state-key: ${{ secrets.COUNTERSIGN_STATE_KEY }}
      - if: steps.warm.outputs.cache-key != ''
        uses: actions/cache/save@v5
        with:
          path: ${{ runner.tool_cache }}/countersign/${{ github.repository_id }}
          key: ${{ steps.warm.outputs.cache-key }}
