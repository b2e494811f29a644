//go:build truth

package truth

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sns"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
	"holdfast/test/emulator/moto"
)

const policyPrefix = "arn:aws:iam::" + moto.Account + ":policy/"

// account is the emulator as other stacks, and the test's own eyes, reach it.
type account struct {
	t      *testing.T
	config aws.Config
	iam    *iam.Client
	topics *sns.Client
}

func newAccount(t *testing.T, server *moto.Server) *account {
	config := moto.Config(server.URL)
	return &account{t, config, iam.NewFromConfig(config), sns.NewFromConfig(config)}
}

func (a *account) must(_ any, err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func jsonPolicy(more string, actions ...string) *string {
	return new(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow",` + more + `,"Action":["` +
		strings.Join(actions, `","`) + `"]}]}`)
}

// prepare makes what a scene's code takes for granted.
func (a *account) prepare(s *scene) {
	// The last allows what the first does, so that to lose one of the two is no loss.
	for i, action := range []string{"ec2:DescribeImages", "ec2:DescribeVpcs", "ec2:DescribeTags", "ec2:DescribeImages"} {
		a.must(a.iam.CreatePolicy(a.t.Context(), &iam.CreatePolicyInput{
			PolicyName: new(fact.Grant(s.policy(i + 1)).Name()), PolicyDocument: jsonPolicy(`"Resource":"*"`, action),
		}))
	}
	if !s.isOwn || s.holderBefore == absent {
		a.create(s.kind, s.name())
	}
}

func (a *account) create(kind, name string) {
	ctx := a.t.Context()
	switch kind {
	case "role":
		trust := jsonPolicy(`"Principal":{"Service":"ec2.amazonaws.com"}`, "sts:AssumeRole")
		a.must(a.iam.CreateRole(ctx, &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: trust}))
	case "user":
		a.must(a.iam.CreateUser(ctx, &iam.CreateUserInput{UserName: &name}))
	default:
		a.must(a.iam.CreateGroup(ctx, &iam.CreateGroupInput{GroupName: &name}))
	}
}

// outsider makes a role of another stack's.
func (a *account) outsider(s *scene) string {
	a.create("role", "outsider"+s.id)
	return "outsider" + s.id
}

func (a *account) grant(kind, name string, g fact.Grant, text string) {
	a.must(nil, iamapi.New(a.config, 1).Grant(a.t.Context(), fact.NewHolder(kind, name), g, text))
}

func (a *account) attach(kind, name, arn string) { a.grant(kind, name, fact.Grant(arn), "") }

func (a *account) put(kind, name, policy string, actions ...string) {
	a.grant(kind, name, fact.Inline(policy), *jsonPolicy(`"Resource":"*"`, actions...))
}

func (a *account) join(user, group string) {
	a.create("user", user)
	a.grant("user", user, fact.Membership.Grant(group), "")
}

const topicPrefix = "arn:aws:sns:" + moto.Region + ":" + moto.Account + ":"

func topicText(topic string, actions []string) *string {
	const otherAccount = `"Principal":{"AWS":"arn:aws:iam::210987654321:root"}`
	return jsonPolicy(otherAccount+`,"Resource":"`+topicPrefix+topic+`"`, actions...)
}

func (a *account) setTopicPolicy(topic string, actions []string) {
	a.must(a.topics.SetTopicAttributes(a.t.Context(), &sns.SetTopicAttributesInput{
		TopicArn: new(topicPrefix + topic), AttributeName: new("Policy"), AttributeValue: topicText(topic, actions),
	}))
}

type edge struct{ holder, grant string }

// picture is what an account holds. Each edge has the actions and services that its text names. The scenes write no
// Deny, and no wildcard but in a token's subject, so that an edge allows less exactly when a name is gone.
type picture struct {
	holders  map[string]bool
	edges    map[edge][]string
	snapshot []byte
}

var nameInText = regexp.MustCompile(`\b[a-z0-9]+:[A-Z]\w+|\w+\.amazonaws\.com`)

func namesIn(text string) []string {
	plain, _ := url.PathUnescape(text) // the test's texts are all well formed
	if strings.Contains(plain, issuer) {
		return subjectsIn(plain)
	}
	return nameInText.FindAllString(plain, -1)
}

func (a *account) look() picture {
	details, err := iamapi.New(a.config, 1).Whole(a.t.Context())
	a.must(nil, err)
	p := picture{holders: map[string]bool{}, edges: map[edge][]string{}}
	p.snapshot, err = json.Marshal(details)
	a.must(nil, err)
	texts := map[string]string{}
	for _, policy := range details.Policies {
		i := slices.IndexFunc(policy.PolicyVersionList, func(v inventory.Version) bool { return v.IsDefaultVersion })
		texts[policy.ARN] = string(policy.PolicyVersionList[i].Document)
	}
	for _, h := range slices.Concat(details.RoleDetailList, details.UserDetailList, details.GroupDetailList) {
		holder, _ := fact.HolderOfARN(h.ARN)
		p.holders[string(holder)] = true
		for _, e := range h.Observation().Edges {
			p.edges[edge{string(holder), string(e.Grant)}] = namesIn(e.Document + texts[string(e.Grant)])
		}
	}
	a.lookAtProfiles(p)
	a.lookAtTopics(p)
	return p
}

func (a *account) lookAtProfiles(p picture) {
	out, err := a.iam.ListInstanceProfiles(a.t.Context(), &iam.ListInstanceProfilesInput{})
	a.must(nil, err)
	for _, profile := range out.InstanceProfiles {
		for _, role := range profile.Roles {
			p.edges[edge{"role/" + *role.RoleName, "instance-profile/" + *profile.InstanceProfileName}] = nil
		}
	}
}

func (a *account) lookAtTopics(p picture) {
	out, err := a.topics.ListTopics(a.t.Context(), &sns.ListTopicsInput{})
	a.must(nil, err)
	for _, topic := range out.Topics {
		got, err := a.topics.GetTopicAttributes(a.t.Context(), &sns.GetTopicAttributesInput{TopicArn: topic.TopicArn})
		a.must(nil, err)
		holder := "topic/" + strings.TrimPrefix(*topic.TopicArn, topicPrefix)
		p.holders[holder] = true
		if text := got.Attributes["Policy"]; strings.Contains(text, "210987654321") {
			p.edges[edge{holder, "resource-policy"}] = namesIn(text)
		} else {
			p.edges[edge{holder, "resource-policy"}] = nil // the default, which admits no other account
		}
	}
}
