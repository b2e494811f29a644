package simulate

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

// The model as IAM's API shows it to snapshots and to restore.

func (a *account) describe(r *role) inventory.Holder {
	h := inventory.Holder{ARN: a.arn(r.name), Tags: tagList(r.tags)}
	h.PermissionsBoundary.PermissionsBoundaryARN = string(r.boundary)
	var inlines []inventory.Inline
	for _, g := range slices.Sorted(maps.Keys(r.grants)) {
		switch {
		case g.IsInline():
			text := inventory.Text(document(r.grants[g]))
			inlines = append(inlines, inventory.Inline{PolicyName: g.Name(), PolicyDocument: text})
		case g.IsGroup():
			h.GroupList = append(h.GroupList, g.Name())
		default:
			h.AttachedManagedPolicies = append(h.AttachedManagedPolicies, inventory.Attachment{PolicyARN: string(g)})
		}
	}
	if a.inProfile[r.name] {
		h.InstanceProfileList = []inventory.Profile{{InstanceProfileName: r.name}}
	}
	switch kindOf(r.name) {
	case fact.User:
		h.UserID, h.UserPolicyList = r.id, inlines
	case fact.Group:
		h.GroupID, h.GroupPolicyList = r.id, inlines
	default:
		h.RoleID, h.RolePolicyList, h.AssumeRolePolicyDocument = r.id, inlines, inventory.Text(r.trust)
	}
	return h
}

func (p *managed) current() inventory.Version {
	return inventory.Version{
		VersionID:        fmt.Sprint("v", p.version),
		IsDefaultVersion: true,
		Document:         inventory.Text(document(p.actions)),
	}
}

// Details implements snapshot.IAM. A page holds 20 holders, and the last one the customer policies too.
func (a *account) Details(ctx context.Context, marker string) (*inventory.Details, error) {
	d := &inventory.Details{}
	a.w.authorize(ctx, onRole(a.w.settings.ReadRole()))
	return d, a.w.call(ctx, "iam", marker, func() error {
		names := slices.Sorted(maps.Keys(a.roles))
		first, _ := slices.BinarySearch(names, marker)
		lists := map[string]*[]inventory.Holder{
			fact.Role: &d.RoleDetailList, fact.User: &d.UserDetailList, fact.Group: &d.GroupDetailList,
		}
		for i, name := range names[first:] {
			if i == 20 {
				d.Marker = name
				return nil
			}
			a.sight(a.roles[name])
			list := lists[kindOf(name)]
			*list = append(*list, a.describe(a.roles[name]))
		}
		for _, arn := range slices.Sorted(maps.Keys(a.policies)) {
			if arn.IsCustomerManaged() {
				d.Policies = append(d.Policies,
					inventory.Policy{ARN: string(arn), PolicyVersionList: []inventory.Version{a.policies[arn].current()}})
			}
		}
		return nil
	})
}

// Policy implements snapshot.IAM and restore.IAM.
func (a *account) Policy(ctx context.Context, arn fact.Grant, known string) (v inventory.Version, err error) {
	err = a.w.call(ctx, "iam", string(arn), func() error {
		v = a.policies[arn].current()
		if v.VersionID == known {
			v.Document = ""
		}
		return nil
	})
	return v, err
}

// Holder implements restore.IAM.
func (a *account) Holder(ctx context.Context, h fact.Holder) (live *inventory.Live, err error) {
	err = a.w.call(ctx, "iam", string(h), func() error {
		if r := a.roles[h.Name()]; r != nil {
			live = &inventory.Live{Observation: *a.describe(r).Observation()}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return live, nil
}

// Grant implements restore.IAM.
func (a *account) Grant(ctx context.Context, h fact.Holder, g fact.Grant, _ string) error {
	a.w.authorize(ctx, onRole(a.w.settings.RestoreRole()))
	return a.w.call(ctx, "iam", string(h), func() error {
		e := edge{h.Name(), g}
		if broken := a.brokenGuard(e, processOf(ctx).started); broken != "" {
			a.w.fail("restoring %s on %s broke a guard: %s", g.Short(), h, broken)
		}
		a.restores = append(a.restores, restored{e, a.w.now})
		a.grant(actor{role: a.w.settings.RestoreRole(), session: "restore", agent: sdk}, e.role, g, nil)
		return nil
	})
}
