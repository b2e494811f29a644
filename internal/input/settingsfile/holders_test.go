package settingsfile

import "testing"

func TestEveryKindOfHolderCanBeWatchedAndMuted(t *testing.T) {
	for holder, isValid := range map[string]bool{
		"role/web": true, "serviceaccount/apps/web": true, "bucket/logs-*": true, "secret/prod/db": true,
		"event-bus/default": true, "addon/vpc-cni": true, "table/orders": false, "bucket/": false,
	} {
		for _, text := range []string{
			`watch: ["` + holder + `"]`, `mutes: [{holder: "` + holder + `", reason: meant, expires: 2030-01-01}]`,
		} {
			if _, err := Parse("holdfast.yaml", []byte(text)); (err == nil) != isValid {
				t.Errorf("%s: %v", text, err)
			}
		}
	}
}
