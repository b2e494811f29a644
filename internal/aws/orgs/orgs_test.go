package orgs_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"

	"holdfast/internal/aws/orgs"
)

const management = "111111111111"

func account(id, state string) string {
	arn := "arn:aws:organizations::" + management + ":account/o-a1b2c3d4e5/" + id
	return fmt.Sprintf(`{"Id":%q,"Arn":%q,"State":%q}`, id, arn, state)
}

// answers are an organization's, by action, parent and page. Any other request gets an empty list.
var answers = map[string]string{
	"ListAccountsForParent r-ab12 ":            `{"Accounts":[` + account(management, "ACTIVE") + `],"NextToken":"2"}`,
	"ListAccountsForParent r-ab12 2":           `{"Accounts":[` + account("222222222222", "ACTIVE") + `]}`,
	"ListOrganizationalUnitsForParent r-ab12 ": `{"OrganizationalUnits":[{"Id":"ou-1"}]}`,
	"ListAccountsForParent ou-1 ":              `{"Accounts":[` + account("333333333333", "SUSPENDED") + `]}`,
	"ListOrganizationalUnitsForParent ou-1 ":   `{"OrganizationalUnits":[{"Id":"ou-2"}]}`,
	"ListAccountsForParent ou-2 ":              `{"Accounts":[` + account("444444444444", "ACTIVE") + `]}`,
}

func organization(w http.ResponseWriter, r *http.Request) {
	var in struct{ ParentID, NextToken string }
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	_, action, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	_, _ = io.WriteString(w, answers[action+" "+in.ParentID+" "+in.NextToken])
}

func TestARootGivesEveryActiveAccountButTheManagementAccount(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(organization))
	defer server.Close()
	cfg := aws.Config{Region: "us-east-1", BaseEndpoint: &server.URL, Credentials: aws.AnonymousCredentials{}}
	got, err := orgs.Members(t.Context(), cfg, []string{"r-ab12"})
	if err != nil || !slices.Equal(got, []string{"222222222222", "444444444444"}) {
		t.Errorf("got %v, %v", got, err)
	}
}
