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

      - name: Install Holdfast
        env:
          ARCHIVE: ${{ vars.HOLDFAST_ARCHIVE_URL }} # where you keep the linux-amd64 archive of `make dist`
        run: |
          mkdir "$RUNNER_TEMP/holdfast"
          curl --fail --silent --show-error --location "$ARCHIVE" --output "$RUNNER_TEMP/holdfast.tar.gz"
          tar -xzf "$RUNNER_TEMP/holdfast.tar.gz" -C "$RUNNER_TEMP/holdfast" --strip-components 1
          echo "$RUNNER_TEMP/holdfast" >>"$GITHUB_PATH"

      # The plan holds secrets in clear text, so it stays on the runner.
      - name: Plan
        run: |
          terraform init -input=false
          terraform plan -input=false -lock=false -out=tfplan
          terraform show -json tfplan >"$RUNNER_TEMP/plan.json"

      - name: Check
        run: |
          touch .holdfast-accept
          holdfast check - --iam --accept-file .holdfast-accept --fail-on high --format markdown \
            <"$RUNNER_TEMP/plan.json" >"$RUNNER_TEMP/comment.md"

      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          comment=$RUNNER_TEMP/comment.md
          [ -s "$comment" ] || exit 0
          MARKER=$(head -n 1 "$comment")
          export MARKER
          id=$(gh api "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --paginate \
            --jq '.[] | select(.user.login == "github-actions[bot]" and (.body | startswith(env.MARKER))) | .id' | tail -n 1)
          if [ -n "$id" ]; then
            gh api --method PATCH "repos/$GITHUB_REPOSITORY/issues/comments/$id" --field "body=@$comment" --silent
          else
            gh api "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" --field "body=@$comment" --silent
          fi
