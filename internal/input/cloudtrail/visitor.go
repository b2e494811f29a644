package cloudtrail

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

// Some callers are no role or user: the bearer of a token, and an AWS service. Their denials are filed under the role
// or the resource that they asked for.

// The identity types of callers from outside the account.
const (
	awsService   = "AWSService"
	otherAccount = "AWSAccount"
)

// The calls that trade a token for a role's credentials.
const (
	webIdentityEvent = "AssumeRoleWithWebIdentity"
	samlEvent        = "AssumeRoleWithSAML"
)

// refusedToken reads a refused OIDC token or SAML assertion. The principal's id is the provider, the audience and the
// subject, joined by colons.
func (r *Record) refusedToken() *fact.Fact {
	who, wanted := r.UserIdentity, r.wantedRole()
	role, isRole := fact.HolderOfARN(wanted)
	if !isRole {
		return nil
	}
	requester := &fact.Requester{Provider: r.tokensProvider(wanted), Subject: who.UserName}
	claims, hasProvider := strings.CutPrefix(who.PrincipalID, requester.Provider+":")
	if audience, hasSubject := strings.CutSuffix(claims, ":"+requester.Subject); hasProvider && hasSubject {
		requester.Audience = audience
	}
	denial := &fact.Denial{Action: "sts:" + r.EventName, Resource: wanted, Requester: requester}
	return &fact.Fact{Op: fact.OpDeny, Holder: role, HolderARN: wanted, Denial: denial}
}

var missingProvider = regexp.MustCompile(`No OpenIDConnect provider found in your account for https://(\S+)`)

// tokensProvider names who issued a refused token. STS logs no identity for one that it could not verify.
func (r *Record) tokensProvider(role string) string {
	if match := missingProvider.FindStringSubmatch(r.ErrorMessage); match != nil {
		arn, _ := fact.ParseARN(role)
		arn.Resource = fact.OIDCProvider + "/" + match[1]
		return arn.String()
	}
	samlProvider := optional[string](r.call(), "principalArn")
	return cmp.Or(samlProvider, r.UserIdentity.IdentityProvider, "an unknown issuer")
}

var deniedService = regexp.MustCompile(`(?:User|Principal): ([\w.-]+\.amazonaws\.com) `)

// refusedService reads a call that an AWS service made in its own name, which only the resource's policy can allow.
// One service may call for another, and the message then names the one that was judged.
func (r *Record) refusedService() *fact.Fact {
	denial := r.completed(ParseMessage(r.ErrorMessage))
	service := r.UserIdentity.InvokedBy
	if match := deniedService.FindStringSubmatch(r.ErrorMessage); match != nil {
		service = strings.Clone(match[1])
	}
	target, isFollowed := fact.ResourceOfARN(denial.Resource)
	isOurs := cmp.Or(target.Account, denial.Owner, r.Account()) == r.Account()
	if service == "" || !isFollowed || !isOurs {
		return nil
	}
	denial.Requester = &fact.Requester{Service: service}
	return &fact.Fact{Op: fact.OpDeny, Holder: target.Holder, HolderARN: denial.Resource, Denial: denial}
}

// StrangersDenial describes a refusal that gave no fact, for a report to list. Another account is named by its id.
func (r *Record) StrangersDenial(when time.Time) finding.UnexplainedDenials {
	who, d := r.UserIdentity, r.completed(ParseMessage(r.ErrorMessage))
	caller := cmp.Or(fact.PlainARN(who.ARN), who.InvokedBy, who.UserName, who.AccountID, "an unknown caller")
	return finding.UnexplainedDenials{
		Account: r.Account(), Principal: caller, Action: d.Action, First: when.UTC(),
		EventID: r.id(), Resource: d.Resource, Blames: d.Blames(),
	}
}
