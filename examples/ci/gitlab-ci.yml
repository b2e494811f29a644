# Checks each merge request's plan, and keeps one note up to date. Add it to .gitlab-ci.yml.
# HOLDFAST_IMAGE has terraform, holdfast, curl and jq. NOTE_TOKEN is a project access token with the api scope.
holdfast:
  image: $HOLDFAST_IMAGE
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  id_tokens:
    AWS_TOKEN:
      aud: sts.amazonaws.com
  variables:
    AWS_ROLE_ARN: $PLAN_ROLE_ARN # what the plan needs, and read-only-policy.json
    AWS_WEB_IDENTITY_TOKEN_FILE: /tmp/aws-token
    AWS_REGION: us-east-1
  script:
    - echo "$AWS_TOKEN" >"$AWS_WEB_IDENTITY_TOKEN_FILE"
    - terraform init -input=false
    - terraform plan -input=false -lock=false -out=tfplan
    - terraform show -json tfplan >plan.json
    - touch .holdfast-accept
    - holdfast check plan.json --iam --strict --accept-file .holdfast-accept --fail-on high --format markdown >comment.md
  after_script:
    - |
      [ -s comment.md ] || printf '%s\n\n' '<!-- holdfast-check -->' '**Not sure: the check did not run to its end.**' >comment.md
      notes="$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      api() { curl --fail --silent --show-error --header "PRIVATE-TOKEN: $NOTE_TOKEN" "$@"; }
      id=$(api "$notes?per_page=100" |
        jq -r --arg marker "$(head -n 1 comment.md)" 'map(select(.body | startswith($marker)))[0].id // empty')
      if [ -n "$id" ]; then
        api --request PUT --data-urlencode body@comment.md "$notes/$id" >/dev/null
      else
        api --data-urlencode body@comment.md "$notes" >/dev/null
      fi
