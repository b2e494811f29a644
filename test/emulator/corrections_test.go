package emulator

import (
	"net/url"
	"strings"
	"testing"
)

func TestAttributesAreNotDeliveredWithAJSONStructure(t *testing.T) {
	for structure, delivered := range map[string]bool{"": true, "json": false} {
		form := url.Values{
			"Action": {"Publish"}, "Message": {"hello"}, "MessageStructure": {structure},
			"MessageAttributes.entry.1.Name": {"kind"},
		}
		body := string(asSNSDelivers(&Call{form: form, Body: []byte(form.Encode())}))
		if strings.Contains(body, "kind") != delivered || !strings.Contains(body, "hello") {
			t.Errorf("with the structure %q, moto gets %s", structure, body)
		}
	}
}
