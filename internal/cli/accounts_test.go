package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/input/settingsfile"
)

// The server lists an organization's accounts, and fails every other call once it has noted the account in it.
func TestAnAccountsNameIsLookedUpInTheOrganization(t *testing.T) {
	const shop = "222222222222"
	var askedAboutShop atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.Header.Get("X-Amz-Target"), ".ListAccounts") {
			_, _ = io.WriteString(w, `{"Accounts":[{"Id":"`+shop+`","Name":"Shop"},`+
				`{"Id":"333333333333","Name":"lab"},{"Id":"444444444444","Name":"Lab"}]}`)
			return
		}
		body, _ := io.ReadAll(r.Body)
		if strings.Contains(string(body), shop) {
			askedAboutShop.Store(true)
		}
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer server.Close()
	path := filepath.Join(t.TempDir(), "holdfast.yaml")
	if err := os.WriteFile(path, []byte("organization: {id: o-a1b2c3d4e5, units: [r-ab12]}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, value := range map[string]string{
		settingsfile.Variable: path, "AWS_ENDPOINT_URL": server.URL, "AWS_REGION": "us-east-1", "AWS_PROFILE": "",
		"AWS_ACCESS_KEY_ID": "testing", "AWS_SECRET_ACCESS_KEY": "testing", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	history := func(holder string) string {
		var out strings.Builder
		Run(t.Context(), []string{"history", holder}, strings.NewReader(""), &out, &out, time.Now)
		return out.String()
	}

	out := history("shop:role/web")
	if !askedAboutShop.Load() {
		t.Errorf("the table was not asked about %s: %s", shop, out)
	}
	for holder, want := range map[string]string{
		"lab:role/web":  "333333333333 and 444444444444",
		"none:role/web": "or the name of a known account",
	} {
		if out := history(holder); !strings.Contains(out, want) {
			t.Errorf("%s: got %s", holder, out)
		}
	}
}
