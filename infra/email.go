package infra

import (
	"crypto/sha256"
	"fmt"

	"github.com/aws/aws-cdk-go/awscdk/v2/awssns"
	"github.com/aws/constructs-go/constructs/v10"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
)

// filterPolicy says, by attribute, which messages a subscription takes. Nil takes them all.
type filterPolicy = *map[string]awssns.SubscriptionFilter

// subscribeEmails subscribes each address to a topic, and returns the subscriptions.
//
// A subscription whose construct id changes is replaced, and its reader must confirm it again. So the first address
// has the id that an installation with one address has, and each other has one made from the address, not its place.
func (a *auditor) subscribeEmails(
	topic awssns.Topic, name string, addresses settings.Emails, filter filterPolicy,
) []constructs.IConstruct {
	var subscriptions []constructs.IConstruct
	for i, address := range addresses {
		id := title(name) + "Email"
		if i > 0 {
			id += fmt.Sprintf("%.4x", sha256.Sum256([]byte(address)))
		}
		subscription := awssns.NewSubscription(a.stack, &id, &awssns.SubscriptionProps{
			Topic: topic, Protocol: awssns.SubscriptionProtocol_EMAIL, Endpoint: &address, FilterPolicy: filter,
		})
		subscriptions = append(subscriptions, subscription)
	}
	return subscriptions
}

// severityFilter takes the alerts that are severe enough for email, and the summaries.
func (a *auditor) severityFilter() filterPolicy {
	if a.s.EmailSeverity.Rank() <= finding.Low.Rank() {
		return nil
	}
	allowed := []*string{new(settings.NoSeverity)}
	for _, severity := range a.s.EmailedSeverities() {
		allowed = append(allowed, new(string(severity)))
	}
	return &map[string]awssns.SubscriptionFilter{
		"severity": awssns.SubscriptionFilter_StringFilter(&awssns.StringConditions{Allowlist: &allowed}),
	}
}
