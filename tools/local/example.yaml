# Settings with every destination, for: make local SETTINGS=tools/local/example.yaml
accounts:
  - {id: "123456789012", name: payments}
email: [platform@example.com, security@example.com]
email_severity: high
slack:
  secret: holdfast/slack
  channel: "#iam-alerts"
  routes:
    - {kinds: [flap, gap], severity: low, channel: "#iam-noise"}
pagerduty:
  routes:
    - {kinds: [cluster-lockout, revoked-in-use], severity: high, secret: holdfast/pagerduty}
