# Save as .github/workflows/e2e.yml. OWNER/flaketui is wherever your copy of flaketui's repository is.
name: E2E

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-node@v7
        with:
          node-version: 22
      - name: Install
        run: npm ci && npx playwright install --with-deps chromium
      - uses: OWNER/flaketui@main
        with:
          run: npx playwright test --shard=${{ matrix.shard }}/2

  # With no matrix, give the test job these permissions and leave this job out.
  flaketui:
    needs: test
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v7
      - uses: OWNER/flaketui@main
