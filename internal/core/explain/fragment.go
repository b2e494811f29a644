package explain

import (
	"regexp"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/history"
)

// Completion finds an action in a holder's policies or denials of which the given one is a piece that ends within a
// word, as iam:PutRolePo is of iam:PutRolePolicy. It is empty if there is none, or if the given one is named itself.
// A plural is another action and no completion.
func Completion(histories *history.Index, subject fact.Subject, action string) string {
	var texts []string
	for _, lifetime := range histories.Timeline(subject) {
		for _, s := range histories.Holdings(lifetime).Steps() {
			texts = append(texts, s.Was.Text, s.Now.Text)
		}
	}
	for _, denial := range histories.Source.Denials(subject) {
		texts = append(texts, denial.Refused())
	}
	longer := regexp.MustCompile(`\b` + regexp.QuoteMeta(action) + `([a-z]\w*)?\b`)
	completion := ""
	for _, text := range texts {
		for _, match := range longer.FindAllStringSubmatch(text, -1) {
			if match[1] == "" {
				return ""
			}
			if match[1] != "s" && match[1] != "es" {
				completion = match[0]
			}
		}
	}
	return completion
}
