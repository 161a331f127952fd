# What `countersign serve` asks GitHub for when it registers the App.
# Changing this file does not change an App that exists: use the App's settings page.
name: Countersign
description: A self-hosted coding agent that works on issues and pull requests when a maintainer asks.
public: false # Only its owner can install it, since every installation spends the owner's model budget.

default_events:
  - check_suite # A failed check on the agent's own pull request, for `repair.auto`.
  - issue_comment # Commands in the conversation of an issue or a pull request.
  - issues # A command in the description of an issue; closing it stops the run.
  - pull_request # The same for a pull request, and its automatic triage and review.
  - pull_request_review # A command in the summary of a review; a request for changes.
  - pull_request_review_comment # A command on a line of a diff.
  - workflow_run # A failed workflow, for `repair.auto`.

default_permissions:
  actions: read # Read the logs of failed jobs.
  checks: write # Report reviews and verification as check runs; read why CI failed.
  contents: write # Fetch the code; push commits and transcripts.
  issues: write # Read an issue's discussion; react and reply.
  metadata: read # Check a commenter's access. GitHub requires it of every App.
  pull_requests: write # Open pull requests; react, reply and ask in them.
  statuses: read # Read failed commit statuses.
  # members: read # Add this organisation permission only if `approvers` names an @org/team.
