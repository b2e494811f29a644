package cli

import (
	"bytes"
	"strings"
	"testing"
	"time"
)

func TestHazardsAskIAMOnlyWhenTheyShould(t *testing.T) {
	const account, details = "210987654321", "GetAccountAuthorizationDetails"
	const logs = "../../testdata/cases/incidents/window-opens-after-the-grant/input"
	for _, c := range []struct {
		args, refused string
		status        int
		says          string
	}{
		{"", "", 0, "Read IAM in " + account},
		{"", details, 2, "iam:GetAccountAuthorizationDetails, or give --snapshot"},
		{"--account 123456789012", "", 2, "the credentials are for account " + account},
		{"--from s3://trail", "", 0, "Read IAM in " + account},
		{"--from s3://trail", details, 0, "IAM could not be read"},
		{"--from " + logs, "", 0, "IAM was not read"},
		{"--iam --from " + logs, "", 0, "Read IAM in " + account},
		{"--iam --from " + logs, details, 2, "AccessDenied"},
	} {
		serveIncident(t, account, c.refused)
		var out bytes.Buffer
		status := Run(t.Context(), strings.Fields("hazards "+c.args), nil, &out, &out, time.Now)
		if status != c.status || !strings.Contains(out.String(), c.says) {
			t.Errorf("hazards %s, refusing %q: exit %d, want %d and %q:\n%s", c.args, c.refused, status, c.status, c.says, &out)
		}
	}
}
