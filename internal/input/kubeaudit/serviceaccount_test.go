package kubeaudit

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestOnlyTheLinkOfAServiceAccountIsKept(t *testing.T) {
	const role = "arn:aws:iam::123456789012:role/web"
	const line = `{"auditID":"a","verb":"patch","requestReceivedTimestamp":"2026-03-02T09:00:00Z",` +
		`"user":{"username":"kim"},"responseStatus":{"code":200},` +
		`"objectRef":{"resource":"serviceaccounts","namespace":"apps","name":"web"},` +
		`"responseObject":{"secrets":[{"name":"private"}],"metadata":{"labels":{"private":"1"},` +
		`"annotations":{"note":"private","eks.amazonaws.com/role-arn":"` + role + `"}}}}`
	facts, err := Log{}.Parse([]byte(line), time.Time{})
	text, _ := json.Marshal(facts)
	if err != nil || len(facts) != 1 || facts[0].Policy != role || strings.Contains(string(text), "private") {
		t.Errorf("got %s and %v", text, err)
	}

	token := strings.Replace(line, `"resource":"serviceaccounts"`, `"resource":"serviceaccounts","subresource":"token"`, 1)
	facts, _ = Log{}.Parse([]byte(token), time.Time{})
	if len(facts) > 0 {
		t.Errorf("a request for a token gave %+v", facts[0])
	}
}
