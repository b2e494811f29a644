package moto

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

// closedEarly is a request's body as the SDK leaves it when the answer comes before net/http has looked for its end.
type closedEarly struct{ io.ReadCloser }

func (closedEarly) WriteTo(io.Writer) (int64, error) { return 0, io.EOF }

func TestABodyThatIsClosedEarlyDoesNotFailTheCall(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(w, r.Body)
	}))
	defer server.Close()
	const text = "Action=CreateRole"
	body := closedEarly{io.NopCloser(strings.NewReader(text))}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, body)
	if err != nil {
		t.Fatal(err)
	}
	request.ContentLength = int64(len(text))

	response, err := Config(server.URL).HTTPClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if echo, err := io.ReadAll(response.Body); err != nil || string(echo) != text {
		t.Errorf("got %q, %v", echo, err)
	}
}
