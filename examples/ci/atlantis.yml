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
        # A plan with a high finding, or that could not all be checked, is removed, so that it cannot be applied.
        - run: >-
            touch .holdfast-accept &&
            holdfast check "$SHOWFILE" --iam --strict --accept-file .holdfast-accept --fail-on high ||
            { rm -f "$PLANFILE"; exit 1; }
