# Comments on pull requests from forks, whose own jobs get a token that cannot write.
# Save as .github/workflows/flaketui.yml on the default branch. It never runs the fork's code.
name: Triage of forks

on:
  workflow_run:
    workflows: [E2E]
    types: [completed]

permissions:
  actions: read
  contents: read
  pull-requests: write

jobs:
  flaketui:
    if: github.event.workflow_run.head_repository.full_name != github.repository
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/flaketui@main
