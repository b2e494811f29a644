# Checks each pull request's plan, and keeps one comment up to date. Save as .github/workflows/holdfast.yml.
name: holdfast
on: pull_request

permissions:
  contents: read
  id-token: write # to assume the role
  pull-requests: write # to comment

concurrency:
  group: holdfast-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: aws-actions/configure-aws-credentials@v4
        with:
          role-to-assume: ${{ vars.PLAN_ROLE_ARN }} # what the plan needs, and read-only-policy.json
          aws-region: us-east-1
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_wrapper: false

      # The plan holds secrets in clear text, so it stays on the runner.
      - name: Plan
        run: |
          terraform init -input=false
          terraform plan -input=false -lock=false -out=tfplan
          terraform show -json tfplan >"$RUNNER_TEMP/plan.json"

      # It runs with --iam, --strict and --fail-on high, unless its inputs say otherwise.
      - uses: your-org/holdfast@main # your copy of this repository; pin it to a commit
        with:
          plan: ${{ runner.temp }}/plan.json
