package doctor

import (
	"context"
	"strings"
	"testing"

	"holdfast/internal/core/settings"
)

// logs is an account that has only a cluster's logs. Moto cannot hold subscriptions to a function that it cannot run.
type logs struct {
	Account
	filters []string
}

func (logs) ClusterLogs(context.Context, string, string) ([]string, error) {
	return []string{"audit", "authenticator"}, nil
}

func (l logs) Filters(context.Context, string, string) ([]string, error) { return l.filters, nil }

func TestALogGroupsFilters(t *testing.T) {
	for filters, want := range map[string]string{
		"a b c holdfast-audit holdfast-authenticator": "ok prod is relayed",
		"a b c":                  "fault prod is not subscribed",
		"a b c d":                "fault the log group of prod has no free filter",
		"a b c d holdfast-audit": "fault the log group of prod has no free filter",
	} {
		d := &Doctor{Settings: new(settings.Default())}
		d.cluster(t.Context(), settings.Cluster{Name: "prod"}, logs{filters: strings.Fields(filters)})
		if got := string(d.checks[0].Status) + " " + d.checks[0].Detail; !strings.HasPrefix(got, want) {
			t.Errorf("with %s: %s", filters, got)
		}
	}
}
