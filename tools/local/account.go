package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"holdfast/internal/core/fact"
)

// account repeats one account's changes on the emulator's IAM.
type account struct {
	iam *iam.Client
	// roles has the name of each role that exists, by its holder's key. IAM ignores case in a name, and moto does not.
	roles map[string]string
	// presumed has the keys of the roles that were there before the first change.
	presumed map[string]bool
	// texts has the text of each version that the changes have shown.
	texts map[policyVersion]string
}

type policyVersion struct {
	policy  fact.Grant
	version string
}

func newAccount(client *iam.Client) *account {
	return &account{
		iam: client, roles: map[string]string{}, presumed: map[string]bool{}, texts: map[policyVersion]string{},
	}
}

// Restore asks of a text only whether it has changed. So one that the events do not show has a stand-in, which differs
// from every other: the id is that of the event which wrote it.
func unknownPolicy(id string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject",`+
		`"Resource":"arn:aws:s3:::unknown-%x"}]}`, id)
}

func unknownTrust(id string) string {
	return fmt.Sprintf(`{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",`+
		`"Principal":{"Service":"unknown-%x.amazonaws.com"}}]}`, id)
}

// presume builds what some changes show to have been there before them: a policy or a role that they use and do not
// create first, and on such a role, a policy that they detach and do not attach first.
func (a *account) presume(ctx context.Context, changes []*fact.Fact, note func(string)) error {
	if err := a.presumePolicies(ctx, changes); err != nil {
		return err
	}
	seenRoles, seenEdges := map[string]bool{}, map[string]bool{}
	for _, f := range changes {
		if f.Holder == "" {
			continue
		}
		role, edge := f.Holder.Key(), fact.EdgeKey(f.Holder, f.Grant)
		if !seenRoles[role] && f.Op != fact.OpCreate {
			a.presumed[role] = true
			if err := a.createRole(ctx, &fact.Fact{Holder: f.Holder}); err != nil {
				return err
			}
		}
		if a.presumed[role] && !seenEdges[edge] && f.Op == fact.OpRemove {
			if err := a.attach(ctx, f); err != nil {
				note(fmt.Sprintf("the emulator cannot give %s to %s, so restore may decide otherwise on AWS: %v",
					f.Grant, f.Holder, err))
			}
		}
		seenRoles[role], seenEdges[edge] = true, true
	}
	return nil
}

func (a *account) presumePolicies(ctx context.Context, changes []*fact.Fact) error {
	seen := map[fact.Grant]bool{}
	for _, f := range changes {
		if !f.Grant.IsCustomerManaged() || seen[f.Grant] {
			continue
		}
		seen[f.Grant] = true
		if !createsPolicy(f) {
			if err := a.createPolicy(ctx, f.Grant, unknownPolicy("")); err != nil {
				return err
			}
		}
	}
	return nil
}

func createsPolicy(f *fact.Fact) bool { return f.Op == fact.OpVersion && f.Version == "v1" }

// apply makes one change.
func (a *account) apply(ctx context.Context, f *fact.Fact) error {
	if f.Holder == "" {
		return a.changePolicy(ctx, f)
	}
	name, exists := a.roles[f.Holder.Key()]
	if f.Op == fact.OpCreate {
		return errors.Join(a.deleteRole(ctx, f.Holder), a.createRole(ctx, f))
	}
	if !exists { // it was deleted in the same second
		return nil
	}
	var err error
	switch {
	case f.Op == fact.OpDelete:
		err = a.deleteRole(ctx, f.Holder)
	case f.Op == fact.OpTag && len(f.Tags) > 0:
		_, err = a.iam.TagRole(ctx, &iam.TagRoleInput{RoleName: &name, Tags: tagsOf(f)})
	case f.Op == fact.OpUntag:
		_, err = a.iam.UntagRole(ctx, &iam.UntagRoleInput{RoleName: &name, TagKeys: slices.Sorted(maps.Keys(f.Tags))})
	case f.Grant == fact.Trust:
		text := cmp.Or(f.Document, unknownTrust(f.ID))
		_, err = a.iam.UpdateAssumeRolePolicy(ctx, &iam.UpdateAssumeRolePolicyInput{RoleName: &name, PolicyDocument: &text})
	case f.Op == fact.OpGrant:
		err = a.attach(ctx, f)
	case f.Op == fact.OpRemove:
		_, err = a.iam.DetachRolePolicy(ctx, &iam.DetachRolePolicyInput{RoleName: &name, PolicyArn: new(string(f.Grant))})
	}
	return err
}

func tagsOf(f *fact.Fact) []types.Tag {
	var tags []types.Tag
	for key, value := range f.Tags {
		tags = append(tags, types.Tag{Key: &key, Value: &value})
	}
	return tags
}

func (a *account) createRole(ctx context.Context, f *fact.Fact) error {
	name, trust := f.Holder.Name(), cmp.Or(f.Document, unknownTrust(f.ID))
	in := &iam.CreateRoleInput{RoleName: &name, AssumeRolePolicyDocument: &trust, Tags: tagsOf(f)}
	_, err := a.iam.CreateRole(ctx, in)
	if err == nil {
		a.roles[f.Holder.Key()] = name
	}
	return err
}

// deleteRole deletes a role, if it exists. IAM first wants any policy detached that restore has put back.
func (a *account) deleteRole(ctx context.Context, role fact.Holder) error {
	name, exists := a.roles[role.Key()]
	if !exists {
		return nil
	}
	held, err := a.iam.ListAttachedRolePolicies(ctx, &iam.ListAttachedRolePoliciesInput{RoleName: &name})
	if err != nil {
		return err
	}
	for _, policy := range held.AttachedPolicies {
		in := &iam.DetachRolePolicyInput{RoleName: &name, PolicyArn: policy.PolicyArn}
		if _, err := a.iam.DetachRolePolicy(ctx, in); err != nil {
			return err
		}
	}
	delete(a.roles, role.Key())
	_, err = a.iam.DeleteRole(ctx, &iam.DeleteRoleInput{RoleName: &name})
	return err
}

func (a *account) attach(ctx context.Context, f *fact.Fact) error {
	in := &iam.AttachRolePolicyInput{RoleName: new(a.roles[f.Holder.Key()]), PolicyArn: new(string(f.Grant))}
	_, err := a.iam.AttachRolePolicy(ctx, in)
	return err
}

// changePolicy follows a managed policy's default text.
func (a *account) changePolicy(ctx context.Context, f *fact.Fact) error {
	version := policyVersion{f.Grant, f.Version}
	if f.Op == fact.OpVersion {
		a.texts[version] = f.Document
	}
	text := cmp.Or(a.texts[version], unknownPolicy(f.ID))
	switch {
	case createsPolicy(f):
		return a.createPolicy(ctx, f.Grant, text)
	case f.Op == fact.OpVersion && f.Default, f.Op == fact.OpDefaultVersion:
		return a.rewritePolicy(ctx, f.Grant, text)
	case f.Op == fact.OpDeletePolicy:
		_, err := a.iam.DeletePolicy(ctx, &iam.DeletePolicyInput{PolicyArn: new(string(f.Grant))})
		return err
	default:
		return nil
	}
}

func (a *account) createPolicy(ctx context.Context, policy fact.Grant, text string) error {
	arn, _ := fact.ParseARN(string(policy))
	folder, name := path.Split(strings.TrimPrefix(arn.Resource, "policy"))
	_, err := a.iam.CreatePolicy(ctx, &iam.CreatePolicyInput{Path: &folder, PolicyName: &name, PolicyDocument: &text})
	return err
}

// rewritePolicy makes a text the policy's only version, so that IAM's limit of five is never met.
func (a *account) rewritePolicy(ctx context.Context, policy fact.Grant, text string) error {
	arn := new(string(policy))
	before, err := a.iam.GetPolicy(ctx, &iam.GetPolicyInput{PolicyArn: arn})
	if err != nil {
		return err
	}
	in := &iam.CreatePolicyVersionInput{PolicyArn: arn, PolicyDocument: &text, SetAsDefault: true}
	if _, err := a.iam.CreatePolicyVersion(ctx, in); err != nil {
		return err
	}
	old := &iam.DeletePolicyVersionInput{PolicyArn: arn, VersionId: before.Policy.DefaultVersionId}
	_, err = a.iam.DeletePolicyVersion(ctx, old)
	return err
}
