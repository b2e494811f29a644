package present

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/organizations"
	"github.com/aws/aws-sdk-go-v2/service/organizations/types"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/inventory"
)

const (
	// mostLevels is a root, five units and an account.
	mostLevels = 7
	// mostText is how many bytes of policies are kept for one account, so that they fit in one of the table's items.
	mostText = 250 << 10
)

// tree reads one account's way up to its organization's root. No call gives the effective SCPs or RCPs.
type tree struct {
	*reading
	client *organizations.Client
	texts  map[string]string // by policy, since one is often attached at several levels
	size   int
}

// getOrganization keeps nothing unless it has every level's list of policies. A text that it cannot read is unknown.
func getOrganization(r *reading) error {
	t := &tree{reading: r, client: organizations.NewFromConfig(r.paced(r.Organization)), texts: map[string]string{}}
	described, err := t.client.DescribeOrganization(r.ctx, nil)
	switch {
	case hasCode(err, "AWSOrganizationsNotInUseException"):
		return r.found(inventory.Resource{Organization: &fact.Organization{}})
	case err != nil:
		return err
	case described.Organization == nil:
		return empty("DescribeOrganization")
	}
	seen := &fact.Organization{
		ID:           aws.ToString(described.Organization.Id),
		IsManagement: aws.ToString(described.Organization.MasterAccountId) == r.Account,
	}
	if !seen.IsManagement {
		seen.Levels, err = t.levels()
	}
	if err != nil {
		return err
	}
	return r.found(inventory.Resource{Organization: seen})
}

func (t *tree) levels() ([]fact.Level, error) {
	root, err := t.root()
	if err != nil {
		return nil, err
	}
	ids := []string{t.Account}
	for ids[0] != aws.ToString(root.Id) {
		parent, err := t.parent(ids[0])
		if err != nil {
			return nil, err
		}
		if len(ids) == mostLevels {
			return nil, badAnswer{"ListParents", "the parents do not lead to the root"}
		}
		ids = slices.Insert(ids, 0, parent)
	}
	levels := make([]fact.Level, len(ids))
	for i, id := range ids {
		scps, err := t.attached(root, id, types.PolicyTypeServiceControlPolicy)
		if err != nil {
			return nil, err
		}
		rcps, err := t.attached(root, id, types.PolicyTypeResourceControlPolicy)
		if err != nil {
			return nil, err
		}
		levels[i] = fact.Level{ID: id, SCPs: scps, RCPs: rcps}
	}
	return levels, nil
}

func (t *tree) root() (types.Root, error) {
	pages := organizations.NewListRootsPaginator(t.client, nil)
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.ctx)
		if err != nil {
			return types.Root{}, err
		}
		if len(page.Roots) > 0 {
			return page.Roots[0], nil
		}
	}
	return types.Root{}, empty("ListRoots")
}

func (t *tree) parent(child string) (string, error) {
	pages := organizations.NewListParentsPaginator(t.client, &organizations.ListParentsInput{ChildId: &child})
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.ctx)
		if err != nil {
			return "", err
		}
		if len(page.Parents) > 0 {
			return aws.ToString(page.Parents[0].Id), nil
		}
	}
	return "", empty("ListParents")
}

// attached reads the policies of one type on one level. While the type is turned on, every level has at least one.
func (t *tree) attached(root types.Root, level string, of types.PolicyType) ([]fact.ControlPolicy, error) {
	isOn := slices.ContainsFunc(root.PolicyTypes, func(p types.PolicyTypeSummary) bool {
		return p.Type == of && p.Status == types.PolicyTypeStatusEnabled
	})
	if !isOn {
		return nil, nil
	}
	var policies []fact.ControlPolicy
	in := &organizations.ListPoliciesForTargetInput{TargetId: &level, Filter: of}
	pages := organizations.NewListPoliciesForTargetPaginator(t.client, in)
	for pages.HasMorePages() {
		page, err := pages.NextPage(t.ctx)
		if err != nil {
			return nil, err
		}
		for _, p := range page.Policies {
			id := aws.ToString(p.Id)
			policies = append(policies, fact.ControlPolicy{ID: id, Name: aws.ToString(p.Name), Document: t.text(id)})
		}
	}
	if len(policies) == 0 {
		return nil, empty("ListPoliciesForTarget")
	}
	return policies, nil
}

// text is empty for a policy that cannot be read or kept.
func (t *tree) text(id string) string {
	if _, isRead := t.texts[id]; !isRead {
		t.texts[id] = t.describe(id)
	}
	t.size += len(t.texts[id])
	if t.size > mostText {
		t.fail(badAnswer{"DescribePolicy", "the texts are too long to keep them all"})
		return ""
	}
	return t.texts[id]
}

func (t *tree) describe(id string) string {
	out, err := t.client.DescribePolicy(t.ctx, &organizations.DescribePolicyInput{PolicyId: &id})
	switch {
	case err != nil:
		t.fail(err)
	case out.Policy == nil || aws.ToString(out.Policy.Content) == "":
		t.fail(empty("DescribePolicy"))
	default:
		return *out.Policy.Content
	}
	return ""
}
