package live

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/kubeaudit"
	"holdfast/test/emulator/records"
)

// writeAuth delivers to the member's relay a write of aws-auth that maps some teams, and perhaps the nodes.
func (w *world) writeAuth(id string, teams int, withNodes bool) {
	var roles strings.Builder
	if withNodes {
		roles.WriteString("- {rolearn: 'arn:aws:iam::" + member + ":role/nodes', groups: ['system:nodes']}\n")
	}
	// Long groups make the map large with few principals, which keeps its evaluation quick.
	group := strings.Repeat("developers-", 100)
	for i := range teams {
		fmt.Fprintf(&roles, "- {rolearn: 'arn:aws:iam::%s:role/team-%d', groups: [%s]}\n", member, i, group)
	}
	line := fmt.Sprintf(`{"auditID":%q,"stage":"ResponseComplete","verb":"update","responseStatus":{"code":200},`+
		`"requestReceivedTimestamp":%q,"user":{"username":"ci"},"userAgent":%q,`+
		`"objectRef":{"resource":"configmaps","namespace":"kube-system","name":"aws-auth"},`+
		`"responseObject":{"kind":"ConfigMap","data":{"mapRoles":%q}}}`, id, w.Now.Format(time.RFC3339), terraform, &roles)
	log := kubeaudit.Log{Account: member, Cluster: fact.Cluster{Region: w.Region, Name: "prod"}}
	check(w.t, w.PutLogs(log, kubeaudit.LogEvent{Message: string(records.CompleteAudit([]byte(line)))}))
	w.wait(10 * time.Minute)
}

func TestAnAWSAuthLargerThanAnEventIsJudgedWholeOrRaisesTheAlarm(t *testing.T) {
	const largerThanAnEvent, largerThanAnItem = 300, 400
	w := startWith(t, withoutRestore)
	w.withSlack("xoxb-test")
	w.writeAuth("before", largerThanAnEvent, true)
	w.writeAuth("after", largerThanAnEvent, false)
	if f := w.only(); f.Kind != finding.ClusterLockout || f.Losses[0].Holder != "role/nodes" {
		t.Errorf("got %+v", f)
	}

	w.writeAuth("huge", largerThanAnItem, true)
	letters := must(w.Take(w.Queue(settings.DeadLetters)))
	if len(letters) != 1 || !strings.Contains(letters[0].Attributes["reason"], "huge) are recorded as unknown") {
		t.Errorf("the dead letters are %.500v", letters)
	}
	if changes := must(w.Store.Changes(t.Context(), member, time.Time{})); len(changes) != 3 {
		t.Errorf("%d of the 3 writes are recorded", len(changes))
	}
}
