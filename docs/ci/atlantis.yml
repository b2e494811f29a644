# Checks each plan, and adds the report to Atlantis's own comment. Add it to the server's repos.yaml.
# The server needs holdfast on its PATH, and its role needs read-only-policy.json.
repos:
  - id: /.*/
    workflow: holdfast
workflows:
  holdfast:
    plan:
      steps:
        - init
        - plan
        - show # writes the plan's JSON to $SHOWFILE
        # A plan with a finding is removed, so that it cannot be applied.
        - run: >-
            touch .holdfast-accept &&
            holdfast check "$SHOWFILE" --iam --accept-file .holdfast-accept --fail-on high ||
            { rm -f "$PLANFILE"; exit 1; }
