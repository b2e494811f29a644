package owner

import (
	"strings"

	"holdfast/internal/core/settings"
)

// OfTags names the stack that some tags give, whatever the case of their keys.
func OfTags(tags map[string]string, s *settings.Settings) Name {
	folded := make(map[string]string, len(tags))
	for key, value := range tags {
		folded[strings.ToLower(key)] = value
	}
	return stackOfTags(folded, s)
}
