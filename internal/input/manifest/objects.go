package manifest

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/hazard"
	"holdfast/internal/input/yamlsize"
)

// The API groups that manage IAM.
const (
	upjet           = "iam.aws.upbound.io"
	upjetNamespaced = "iam.aws.m.upbound.io"
	classic         = "iam.aws.crossplane.io"
	ack             = "iam.services.k8s.aws"
)

var kinds = map[string]hazard.ObjectKind{
	"Role": hazard.RoleObject, "Policy": hazard.PolicyObject,
	"RolePolicyAttachment": hazard.AttachmentObject, "RolePolicy": hazard.InlineObject,
}

type metadata struct {
	Name            string            `yaml:"name"`
	Namespace       string            `yaml:"namespace"`
	Labels          map[string]string `yaml:"labels"`
	Annotations     map[string]string `yaml:"annotations"`
	OwnerReferences []struct {
		UID        string `yaml:"uid"`
		Controller bool   `yaml:"controller"`
	} `yaml:"ownerReferences"`
}

type objectRef struct {
	Name      string `yaml:"name"`
	Namespace string `yaml:"namespace"`
}

type selector struct {
	MatchLabels        map[string]string `yaml:"matchLabels"`
	MatchControllerRef bool              `yaml:"matchControllerRef"`
}

type inlinePolicy struct {
	Name string `yaml:"name"`
}

// readObject reports false for an object that is not one of those that manage a role's policies.
func readObject(group, kind string, node *yaml.Node, aliases *yamlsize.Aliases) (hazard.Object, bool, error) {
	o := hazard.Object{Kind: kinds[kind], Resource: strings.ToLower(kind) + "." + group}
	if o.Kind == 0 || !slices.Contains([]string{ack, upjet, upjetNamespaced, classic}, group) {
		return o, false, nil
	}
	err := aliases.Add(node)
	switch {
	case err != nil:
	case group == ack:
		err = readACK(&o, node)
	default:
		err = readCrossplane(&o, group, node)
	}
	// The library's own message quotes the value, and spans lines.
	if mismatch, is := errors.AsType[*yaml.TypeError](err); is {
		line, _, _ := strings.Cut(mismatch.Errors[0], ":")
		return o, false, errors.New(line + " has a value of the wrong type")
	}
	if err == nil && o.Name == "" {
		err = errors.New("it has no metadata.name")
	}
	return o, err == nil, err
}

func (m metadata) describe(o *hazard.Object) {
	o.Name, o.Namespace, o.Labels = m.Name, m.Namespace, m.Labels
	for _, owner := range m.OwnerReferences {
		if owner.Controller {
			o.Controller = owner.UID
		}
	}
}

// crossplaneObject has the fields of upjet's provider and of the classic one, which names the role differently.
type crossplaneObject struct {
	Metadata metadata `yaml:"metadata"`
	Spec     struct {
		ManagementPolicies *[]string   `yaml:"managementPolicies"`
		ProviderConfigRef  objectRef   `yaml:"providerConfigRef"`
		ForProvider        forProvider `yaml:"forProvider"`
		// InitProvider is used only at creation, so its lists arm nothing. It can still name an attachment's ends.
		InitProvider forProvider `yaml:"initProvider"`
	} `yaml:"spec"`
	Status struct {
		AtProvider struct {
			ARN               string         `yaml:"arn"`
			ManagedPolicyARNs []string       `yaml:"managedPolicyArns"`
			InlinePolicy      []inlinePolicy `yaml:"inlinePolicy"`
		} `yaml:"atProvider"`
	} `yaml:"status"`
}

type forProvider struct {
	Name string `yaml:"name"`

	// A list that is not set is nil, and one that is set and empty is not.
	ManagedPolicyARNs         []string       `yaml:"managedPolicyArns"`
	ManagedPolicyARNsRefs     []objectRef    `yaml:"managedPolicyArnsRefs"`
	ManagedPolicyARNsSelector *selector      `yaml:"managedPolicyArnsSelector"`
	InlinePolicy              []inlinePolicy `yaml:"inlinePolicy"`

	Role              string    `yaml:"role"`
	RoleRef           objectRef `yaml:"roleRef"`
	RoleSelector      *selector `yaml:"roleSelector"`
	RoleName          string    `yaml:"roleName"`
	RoleNameRef       objectRef `yaml:"roleNameRef"`
	RoleNameSelector  *selector `yaml:"roleNameSelector"`
	PolicyARN         string    `yaml:"policyArn"`
	PolicyARNRef      objectRef `yaml:"policyArnRef"`
	PolicyARNSelector *selector `yaml:"policyArnSelector"`
}

func readCrossplane(o *hazard.Object, group string, node *yaml.Node) error {
	var raw crossplaneObject
	if err := node.Decode(&raw); err != nil {
		return err
	}
	raw.Metadata.describe(o)
	spec, observed := raw.Spec.ForProvider, raw.Status.AtProvider
	o.Tool, o.ARN, o.Provider = fact.Crossplane, observed.ARN, cmp.Or(raw.Spec.ProviderConfigRef.Name, "default")
	// An external name may be an ARN, or a role's name and an inline policy's with a colon between them.
	name := cmp.Or(spec.Name, raw.Metadata.Annotations["crossplane.io/external-name"], o.Name)
	o.AWSName = name[strings.LastIndexAny(name, ":/")+1:]
	o.Passive = raw.Metadata.Annotations["crossplane.io/paused"] == "true" || !mayUpdate(raw.Spec.ManagementPolicies)
	o.Role = cmp.Or(spec.role(), raw.Spec.InitProvider.role())
	o.Policy = cmp.Or(spec.policy(), raw.Spec.InitProvider.policy())
	if o.Kind != hazard.RoleObject || group == classic { // the classic provider's Role has no lists
		return nil
	}
	o.Managed = spec.managedList()
	if spec.InlinePolicy != nil {
		o.Inline = listOf(inlineNames(spec.InlinePolicy))
	}
	for _, arn := range observed.ManagedPolicyARNs {
		o.Observed = append(o.Observed, fact.Grant(arn))
	}
	for _, name := range inlineNames(observed.InlinePolicy) {
		o.Observed = append(o.Observed, fact.Inline(name))
	}
	return nil
}

// mayUpdate reads managementPolicies, which allows everything when it is left out and nothing when it is empty.
func mayUpdate(policies *[]string) bool {
	return policies == nil || slices.Contains(*policies, "*") || slices.Contains(*policies, "Update")
}

func (p forProvider) role() hazard.Reference {
	return reference(cmp.Or(p.Role, p.RoleName), cmp.Or(p.RoleRef, p.RoleNameRef),
		cmp.Or(p.RoleSelector, p.RoleNameSelector))
}

func (p forProvider) policy() hazard.Reference {
	return reference(p.PolicyARN, p.PolicyARNRef, p.PolicyARNSelector)
}

// managedList follows Crossplane: values that are there stand, and only then come references, and then a selector.
func (p forProvider) managedList() *hazard.List {
	switch {
	case len(p.ManagedPolicyARNs) > 0:
		return listOf(p.ManagedPolicyARNs)
	case len(p.ManagedPolicyARNsRefs) > 0:
		list := &hazard.List{}
		for _, ref := range p.ManagedPolicyARNsRefs {
			list.Items = append(list.Items, reference("", ref, nil))
		}
		return list
	case p.ManagedPolicyARNsSelector != nil:
		return &hazard.List{Items: []hazard.Reference{reference("", objectRef{}, p.ManagedPolicyARNsSelector)}}
	case p.ManagedPolicyARNs != nil:
		return &hazard.List{}
	default:
		return nil
	}
}

func reference(value string, object objectRef, s *selector) hazard.Reference {
	ref := hazard.Reference{Value: value, Object: object.Name, Namespace: object.Namespace}
	if s != nil {
		ref.Selector = &hazard.Selector{Labels: s.MatchLabels, SameController: s.MatchControllerRef}
	}
	return ref
}

func listOf(values []string) *hazard.List {
	list := &hazard.List{}
	for _, value := range values {
		list.Items = append(list.Items, hazard.Reference{Value: value})
	}
	return list
}

// inlineNames leaves out the empty block that stands for "none".
func inlineNames(policies []inlinePolicy) []string {
	var names []string
	for _, p := range policies {
		if p.Name != "" {
			names = append(names, p.Name)
		}
	}
	return names
}

type ackObject struct {
	Metadata metadata `yaml:"metadata"`
	Spec     struct {
		Name       string   `yaml:"name"`
		Policies   []string `yaml:"policies"`
		PolicyRefs []struct {
			From objectRef `yaml:"from"`
		} `yaml:"policyRefs"`
		InlinePolicies map[string]yaml.Node `yaml:"inlinePolicies"`
	} `yaml:"spec"`
	Status struct {
		Resource struct {
			ARN string `yaml:"arn"`
		} `yaml:"ackResourceMetadata"`
	} `yaml:"status"`
}

// readACK gives a role both lists, since ACK takes a field that is left out to be empty.
func readACK(o *hazard.Object, node *yaml.Node) error {
	var raw ackObject
	if err := node.Decode(&raw); err != nil {
		return err
	}
	raw.Metadata.describe(o)
	o.Tool, o.AWSName, o.ARN = fact.ACK, cmp.Or(raw.Spec.Name, o.Name), raw.Status.Resource.ARN
	o.Passive = raw.Metadata.Annotations["services.k8s.aws/read-only"] == "true"
	if o.Kind != hazard.RoleObject {
		return nil
	}
	o.Managed, o.Inline = listOf(raw.Spec.Policies), listOf(slices.Sorted(maps.Keys(raw.Spec.InlinePolicies)))
	for _, ref := range raw.Spec.PolicyRefs {
		o.Managed.Items = append(o.Managed.Items, reference("", ref.From, nil))
	}
	return nil
}
