# Save as .github/workflows/e2e.yml.
#
# The reports in the artifacts are the history. The cached database only saves fetching them again,
# and carries them past their expiry. Each job saves its own copy under its own key, and `pull` adds
# whatever that copy lacks, so concurrent jobs cannot overwrite each other.
name: E2E

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  FLAKETUI: ${{ vars.FLAKETUI }} # a repository variable: the git URL or wheel to install

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: npm ci && npx playwright install --with-deps chromium
      - run: npx playwright test --shard=${{ matrix.shard }}/2 --reporter=list,blob
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: results-linux-${{ matrix.shard }}-${{ github.run_attempt }}
          path: blob-report/

  flaketui:
    needs: test
    if: ${{ !cancelled() }}
    continue-on-error: true # it advises, and never decides the build
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
    env:
      FLAKETUI_DB: .flaketui/flaketui.db
      GITHUB_TOKEN: ${{ github.token }}
      RUN: ${{ github.run_id }}${{ github.run_attempt != 1 && format('.{0}', github.run_attempt) || '' }}
    steps:
      - uses: actions/checkout@v4
      - run: pipx install "$FLAKETUI"
      - uses: actions/cache@v4
        with:
          path: .flaketui
          key: flaketui-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: flaketui-
      - run: flaketui pull github --workflow e2e.yml --artifact 'results-*' || true
      - run: flaketui prune --keep 180d
      - run: flaketui triage --run "$RUN" --format md >> "$GITHUB_STEP_SUMMARY"
      - run: flaketui triage --run "$RUN" --format md --comment
        if: github.event_name == 'pull_request'
      - run: flaketui export -o flaky-tests.html
      - uses: actions/upload-artifact@v4
        with:
          name: flaky-tests-${{ github.run_attempt }}
          path: |
            flaky-tests.html
            .flaketui/flaketui.db
          include-hidden-files: true
