name: Holdfast check
description: Says on a pull request which permissions its plan will take away, in one comment that is kept up to date.

inputs:
  plan:
    description: The plan's JSON, a template, a cdk.out or a folder of plans. Several go one to a line.
    required: true
  iam:
    description: Whether to read IAM with the job's credentials, which need examples/ci/read-only-policy.json.
    default: "true"
  strict:
    description: Whether the step stops at anything that could not be checked.
    default: "true"
  fail-on:
    description: The least that stops the step, of loss, low, medium and high. Empty for nothing.
    default: high
  accept-file:
    description: A file with the ids of what is meant. It need not exist.
    default: .holdfast-accept
  name:
    description: Tells this comment from the others, where a pull request has several checks.
    default: ""
  args:
    description: More arguments for holdfast check, one to a line.
    default: ""
  archive-url:
    description: Where to fetch a .tar.gz of make dist for the runner. Without it, the CLI is built from the action's source.
    default: ""
  archive-sha256:
    description: That archive's checksum.
    default: ""
  token:
    description: A token that may write pull requests.
    default: ${{ github.token }}
  comment-author:
    description: The login that the token comments as. Only its comments are updated.
    default: github-actions[bot]

outputs:
  report:
    description: The path of the report, in Markdown.
    value: ${{ steps.check.outputs.report }}

# Each input reaches its script in the environment, so that no text of it is ever run.
runs:
  using: composite
  steps:
    - if: ${{ inputs.archive-url == '' }}
      uses: actions/setup-go@v5
      with:
        go-version: "1.26"
        cache: false
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/install"'
      env:
        ARCHIVE_URL: ${{ inputs.archive-url }}
        ARCHIVE_SHA256: ${{ inputs.archive-sha256 }}
    - id: check
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/check"'
      env:
        PLAN: ${{ inputs.plan }}
        IAM: ${{ inputs.iam }}
        STRICT: ${{ inputs.strict }}
        FAIL_ON: ${{ inputs.fail-on }}
        ACCEPT_FILE: ${{ inputs.accept-file }}
        NAME: ${{ inputs.name }}
        ARGS: ${{ inputs.args }}
    - if: ${{ !cancelled() }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action/comment"'
      env:
        REPORT: ${{ steps.check.outputs.report }}
        NAME: ${{ inputs.name }}
        NUMBER: ${{ github.event.pull_request.number }}
        TOKEN: ${{ inputs.token }}
        AUTHOR: ${{ inputs.comment-author }}
