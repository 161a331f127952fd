name: Keep the README true

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions: {}

# An ask opens an issue. The reply to it is taken up by the workflow in comments.yml.
jobs:
  readme:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      contents: write
      issues: write
      pull-requests: write
      checks: write
    steps:
      - id: agent
        uses: your-org/countersign@v1
        with:
          model: openai/gpt-6.1-sol
          state-key: ${{ secrets.COUNTERSIGN_STATE_KEY }}
          prompt: >-
            Compare the commands and options in README.md with the code, and correct
            those that are out of date. If all are right, change nothing.
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      # A model wrote these outputs. Pass them through env, never into the script's text.
      - run: printf '%s\n' "Outcome $OUTCOME" "$SUMMARY" >>"$GITHUB_STEP_SUMMARY"
        env:
          OUTCOME: ${{ steps.agent.outputs.outcome }}
          SUMMARY: ${{ steps.agent.outputs.summary }}
