name: flaketui
description: Run the tests with their quarantine, keep their history, and say why a build is red.

inputs:
  run:
    description: The test command. The step fails unless it passes but for quarantined tests.
  reports:
    description: Files or folders of reports that an earlier step wrote, one a line.
  environment:
    description: What tells this job from others that run the same tests, as in python=3.12.
  working-directory:
    description: Where the command runs and the reports are looked for.
    default: .
  triage:
    description: Pull, triage, comment and push. A job of a matrix leaves that to a last job.
    default: ${{ strategy.job-total <= 1 }}
  comment:
    description: Post the triage on the pull request.
    default: "true"
  artifacts:
    description: A pattern for the names of other artifacts that hold reports.
  remote:
    description: The team's history, as in s3://bucket/folder. Defaults to FLAKETUI_REMOTE.
  token:
    description: Reads the artifacts and writes the comment. The tests never get it.
    default: ${{ github.token }}

outputs:
  database:
    description: The path of the database, for later steps, which have flaketui on their PATH.
    value: ${{ steps.install.outputs.database }}

# Only the tests' own step may fail the job.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      continue-on-error: true
      with:
        python-version: "3.12"
        update-environment: false

    - id: install
      shell: bash
      continue-on-error: true
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}

    # The cache saves fetching the history again. The artifacts or the remote are the record.
    - uses: actions/cache/restore@v4
      if: steps.install.outputs.first-use == 'true'
      continue-on-error: true
      with:
        path: ${{ steps.install.outputs.history }}
        key: ${{ steps.install.outputs.cache }}-${{ github.run_id }}-${{ steps.install.outputs.unique }}
        restore-keys: |
          ${{ steps.install.outputs.cache }}-${{ github.run_id }}-
          ${{ steps.install.outputs.cache }}-

    - if: inputs.run != ''
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: source "$GITHUB_ACTION_PATH/action/run.sh"
      env:
        FLAKETUI_COMMAND: ${{ inputs.run }}
        FLAKETUI_ENVIRONMENT: ${{ inputs.environment }}
        FLAKETUI_INSTALLED: ${{ steps.install.outcome == 'success' }}
        FLAKETUI_DB: ${{ steps.install.outputs.database }}
        FLAKETUI_REMOTE: ${{ inputs.remote || env.FLAKETUI_REMOTE }}
        FLAKETUI_JOB_INDEX: ${{ strategy.job-index }}

    - id: save
      if: always() && steps.install.outcome == 'success' && (inputs.run != '' || inputs.reports != '')
      shell: bash
      continue-on-error: true
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/save.sh"
      env:
        REPORTS: ${{ inputs.reports }}
        RESULTS: ${{ steps.install.outputs.results }}
        FLAKETUI_ENVIRONMENT: ${{ inputs.environment }}
        FLAKETUI_DB: ${{ steps.install.outputs.database }}
        FLAKETUI_REMOTE: ${{ inputs.remote || env.FLAKETUI_REMOTE }}
        FLAKETUI_JOB_INDEX: ${{ strategy.job-index }}

    - uses: actions/upload-artifact@v4
      if: always() && steps.save.outcome != 'skipped'
      continue-on-error: true
      with:
        name: flaketui-results-${{ github.job }}-${{ steps.install.outputs.unique }}
        path: ${{ steps.install.outputs.results }}
        if-no-files-found: warn

    - id: triage
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.triage == 'true' }}
      shell: bash
      continue-on-error: true
      working-directory: ${{ inputs.working-directory }}
      run: bash "$GITHUB_ACTION_PATH/action/triage.sh"
      env:
        ARTIFACTS: ${{ inputs.artifacts }}
        COMMENT: ${{ inputs.comment }}
        PAGE: ${{ steps.install.outputs.page }}
        GITHUB_TOKEN: ${{ inputs.token }}
        FLAKETUI_DB: ${{ steps.install.outputs.database }}
        FLAKETUI_REMOTE: ${{ inputs.remote || env.FLAKETUI_REMOTE }}

    - uses: actions/cache/save@v4
      if: ${{ !cancelled() && steps.triage.outcome != 'skipped' }}
      continue-on-error: true
      with:
        path: ${{ steps.install.outputs.history }}
        key: ${{ steps.install.outputs.cache }}-${{ github.run_id }}-${{ steps.install.outputs.unique }}

    - uses: actions/upload-artifact@v4
      if: ${{ !cancelled() && steps.triage.outcome == 'success' }}
      continue-on-error: true
      with:
        name: flaky-tests-${{ steps.install.outputs.unique }}
        path: ${{ steps.install.outputs.page }}
        if-no-files-found: ignore
