package detect_test

import (
	"testing"

	"holdfast/internal/core/fact"
)

func TestNothingIsGuessedFromAPolicysName(t *testing.T) {
	const ssm fact.Grant = "arn:aws:iam::aws:policy/AmazonSSMReadOnlyAccess"
	for _, action := range []string{"ssm:GetParameter", "sqs:SendMessage"} {
		tell(t, map[string]func(*story){
			action: func(s *story) {
				s.attach(app, ssm).after(day).detach(app, ssm).after(5*hour).deny(app, action)
				for range 2 {
					s.after(minute).deny(app, action)
				}
				s.gives("new-denials open medium possible: role/app AmazonSSMReadOnlyAccess")
			},
		})
	}
}
