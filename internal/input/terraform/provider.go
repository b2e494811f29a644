package terraform

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/plan"
	"holdfast/internal/input/attribute"
	"holdfast/internal/input/awsprovider"
)

type providerCode struct {
	Expressions map[string]json.RawMessage `json:"expressions"`
}

// provider is where one configuration of a provider makes its calls, as far as the plan shows it.
type provider struct {
	partition, account, region string
	// deployer is the role that it assumes, or who it found itself to be.
	deployer fact.Holder
	// clusters are those that it manages or looks up.
	clusters []string
}

// providerOf finds the provider of some code. Without code, the default configuration is the best guess.
func (r *reader) providerOf(code *resourceCode, resourceType string) *provider {
	key, _, _ := strings.Cut(resourceType, "_")
	if code != nil {
		key = cmp.Or(code.ProviderConfigKey, key)
	}
	// Before Terraform 1.2, a provider that a module inherits has the module's name before its own.
	if _, isConfigured := r.file.Configuration.ProviderConfig[key]; !isConfigured {
		key = key[strings.LastIndexByte(key, ':')+1:]
	}
	if r.providers[key] == nil {
		r.providers[key] = r.configure(r.file.Configuration.ProviderConfig[key])
	}
	return r.providers[key]
}

func (r *reader) configure(code providerCode) *provider {
	constant := func(code json.RawMessage) string { return valueOf(r.config.root.constant(code), nil, nil).Text }
	p := &provider{}
	var assumed []struct {
		RoleARN json.RawMessage `json:"role_arn"`
	}
	_ = json.Unmarshal(code.Expressions["assume_role"], &assumed) // most have none
	if len(assumed) > 0 {
		arn := constant(assumed[len(assumed)-1].RoleARN)
		p.learn(arn)
		p.deployer, _ = fact.HolderOfARN(arn)
	}
	if region := constant(code.Expressions["region"]); strings.Count(region, "-") >= 2 {
		p.region = region
	}
	return p
}

// learn takes what is not known yet from the ARN of one of the provider's own resources.
func (p *provider) learn(text string) {
	arn, isARN := fact.ParseARN(text)
	if !isARN {
		return
	}
	p.partition, p.region = cmp.Or(p.partition, arn.Partition), cmp.Or(p.region, arn.Region)
	if fact.IsAccount(arn.Account) {
		p.account = cmp.Or(p.account, arn.Account)
	}
}

func (r *reader) readDataSource(s *stateResource) {
	if !slices.Contains([]string{"aws_caller_identity", "aws_iam_policy", "aws_iam_role", "aws_eks_cluster"}, s.Type) {
		return
	}
	a := parseAddress(s.Address)
	p := r.providerOf(r.config.scopeOf(a.modules).resource(a.resource), s.Type)
	values := valueOf(s.Values, nil, s.SensitiveValues)
	arn := values.Get("arn")
	p.learn(arn.Text)
	switch s.Type {
	case "aws_caller_identity":
		caller, _ := fact.HolderOfARN(arn.Text)
		p.deployer = cmp.Or(p.deployer, caller)
	case "aws_iam_policy":
		text := values.Get("policy")
		r.plan.Texts = append(r.plan.Texts, plan.Policy{ARN: fact.Grant(arn.Text), Text: text.Text, Secret: text.Secret})
	case "aws_eks_cluster":
		p.addCluster(values.Get("name"))
	}
}

func (p *provider) addCluster(name attribute.Value) {
	if name.Text != "" && !name.Secret && !slices.Contains(p.clusters, name.Text) {
		p.clusters = append(p.clusters, name.Text)
	}
}

// placeInstances gives each instance its account, region and cluster, and the plan those of its default provider.
func (r *reader) placeInstances() {
	for _, in := range r.instances {
		in.provider = r.providerOf(in.code, in.entry.Type)
		// An object with no code may be of any provider.
		isItsProviders := in.code != nil || len(r.file.Configuration.ProviderConfig) <= 1 || in.provider.account == ""
		if isItsProviders && awsprovider.Reads(in.Type) { // another type's arn may be that of something elsewhere
			in.provider.learn(in.Before.Get("arn").Text)
		}
		if strings.HasPrefix(in.Type, "aws_eks_") && awsprovider.Reads(in.Type) {
			named := cmp.Or(map[string]string{"aws_eks_cluster": "name"}[in.Type], "cluster_name")
			in.provider.addCluster(in.Before.Get(named))
			in.provider.addCluster(in.After.Get(named))
		}
	}
	home := r.providerOf(nil, "aws")
	r.plan.Account, r.plan.Deployer = cmp.Or(home.account, r.soleAccount()), home.deployer
	for _, in := range r.instances {
		if strings.HasPrefix(in.Type, "kubernetes_") {
			r.placeInCluster(in)
		} else {
			r.placeInAWS(in)
		}
	}
}

func (r *reader) soleAccount() string {
	var accounts []string
	for _, p := range r.providers {
		if p.account != "" && !slices.Contains(accounts, p.account) {
			accounts = append(accounts, p.account)
		}
	}
	if len(accounts) != 1 {
		return ""
	}
	return accounts[0]
}

func (r *reader) placeInAWS(in *instance) {
	var own provider
	if awsprovider.Reads(in.Type) {
		own.region = cmp.Or(in.Before.Get("region").Text, in.After.Get("region").Text)
		own.learn(in.Before.Get("arn").Text)
	}
	in.Partition = cmp.Or(own.partition, in.provider.partition)
	in.Account = cmp.Or(own.account, in.provider.account, r.plan.Account)
	in.Region = cmp.Or(own.region, in.provider.region)
}

// placeInCluster puts a Kubernetes resource in the one cluster that the plan knows. The Kubernetes provider is given an
// endpoint and not a name, so with several or none the cluster is named after the provider's configuration.
func (r *reader) placeInCluster(in *instance) {
	var owners []*provider
	for _, p := range r.providers {
		for range p.clusters {
			owners = append(owners, p)
		}
	}
	if len(owners) == 1 {
		in.Cluster, in.Account, in.Region = owners[0].clusters[0], owners[0].account, owners[0].region
		return
	}
	for key, p := range r.providers {
		if p == in.provider {
			in.Cluster = plan.Symbol(r.prefix + key)
		}
	}
}
