# Add to .gitlab-ci.yml, after jobs that keep their reports in test-results/ with `when: always`.
#
# Set the CI/CD variable FLAKETUI to the git URL or wheel to install.
# The resource group lets one such job run at a time, so none overwrites another's cache. Protected
# branches have a cache of their own unless the project's settings share it.
flaketui:
  stage: .post
  image: python:3.12
  when: always
  allow_failure: true # it advises, and never decides the pipeline
  resource_group: flaketui
  variables:
    FLAKETUI_DB: .flaketui/flaketui.db
  cache:
    key: flaketui
    paths: [.flaketui/]
    when: always
  script:
    - pip install "$FLAKETUI"
    - flaketui import test-results/ --run-id "$CI_PIPELINE_ID" --commit "$CI_COMMIT_SHA" --branch "$CI_COMMIT_REF_NAME"
    - flaketui prune --keep 180d
    - flaketui triage --run "$CI_PIPELINE_ID"
    - flaketui export -o flaky-tests.html
  artifacts:
    when: always
    expose_as: Flaky tests
    paths: [flaky-tests.html, .flaketui/flaketui.db]
