package fact

import (
	"cmp"
	"regexp"
	"strings"
)

// Tool is the program behind a call, as its user agent claims. It explains a change and never authorizes one.
type Tool string

// The tools that Holdfast tells apart.
const (
	Terraform      Tool = "terraform"
	Pulumi         Tool = "pulumi"
	Crossplane     Tool = "crossplane"
	CloudFormation Tool = "cloudformation"
	ACK            Tool = "ack"
	Eksctl         Tool = "eksctl"
	Flux           Tool = "flux"
	ArgoCD         Tool = "argocd"
	Console        Tool = "console"
	CLI            Tool = "cli"
	Kubectl        Tool = "kubectl"
	IdentityCenter Tool = "identity-center"
	SDK            Tool = "sdk"
	UnknownTool    Tool = "unknown"
)

// agents lists each tool's marks: the lower-case words by which its user agent is known.
// The first match wins: Crossplane and Pulumi also say Terraform, and
// nearly everything also names an SDK.
var agents = []struct {
	tool  Tool
	marks []string
}{
	{CloudFormation, []string{"cloudformation.amazonaws.com"}},
	{IdentityCenter, []string{"sso.amazonaws.com"}},
	{Crossplane, []string{"crossplane", "upbound-provider"}},
	{Pulumi, []string{"pulumi"}},
	{Terraform, []string{"terraform/", "terraform-provider-", "opentofu/"}},
	{ACK, []string{"aws-controllers-k8s", "aws-controller-k8s"}},
	{Eksctl, []string{"eksctl/"}},
	{Flux, []string{"fluxd/", "kustomize-controller/", "helm-controller/"}},
	{ArgoCD, []string{"argocd"}},
	{Kubectl, []string{"kubectl/", "kubectl.exe/"}},
	{CLI, []string{"aws-cli/", "holdfast-canary"}}, // `holdfast doctor --canary` is a person at a keyboard too
	{Console, []string{
		"console.amazonaws.com", "signin.amazonaws.com", "aws internal", "aws-internal/", "coral/", "mozilla/",
	}},
	{SDK, []string{"boto3/", "botocore/", "aws-sdk-", "awspowershell"}},
}

// IsManual reports whether a person was at the keyboard. Every other tool counts as automated.
func (t Tool) IsManual() bool { return t == Console || t == CLI || t == Kubectl }

// IsDeploy reports whether the tool keeps a stack's desired state.
func (t Tool) IsDeploy() bool {
	return !t.IsManual() && t != IdentityCenter && t != SDK && t != UnknownTool && t != ""
}

// Actor is who made a call.
type Actor struct {
	// Principal is an ARN with no path or session, or a Kubernetes user name. It is empty where the log has none.
	Principal string `json:"principal,omitempty"`
	Session   string `json:"session,omitempty"`
	Tool      Tool   `json:"tool,omitempty"`
	Release   string `json:"release,omitempty"` // the tool's version, where the advice depends on it
	Stack     string `json:"stack,omitempty"`   // from a holdfast-stack/NAME token in the user agent
	// NoAgent means that an export left the user agent out, so an unknown tool may be any of the known ones.
	NoAgent bool `json:"no_agent,omitempty"`
	// Program is what made the call, where that is none of the tools and is still known: one of the programs
	// below, or the host name of an AWS service that used the principal's rights.
	Program string `json:"program,omitempty"`
	// Person is the session's sourceIdentity.
	Person string `json:"person,omitempty"`
	// Project is the repository, project or workspace whose CI job signed in, after its host: github.com/example/shop.
	// Only a sign-in's record has it. A verdict's actor gets it from there.
	Project string `json:"project,omitempty"`
}

var (
	stackToken  = regexp.MustCompile(`holdfast-stack[/#]([^\s\])]+)`)
	serviceHost = regexp.MustCompile(`^[a-z0-9.-]+\.amazonaws\.com$`)
	release     = regexp.MustCompile(`^v?\d+\.\d+\.\d+`)
)

// releaseMarks are the words that a release number follows, for the tools whose advice depends on it.
var releaseMarks = []string{"crossplane-provider-aws/", "fluxd/", "iam.services.k8s.aws-"}

// NewActor reads the tool, its release and the stack token out of a user agent.
func NewActor(principal, session, agent string) Actor {
	actor := Actor{Principal: principal, Session: session, Tool: UnknownTool}
	if strings.Contains(agent, "holdfast-stack") { // much faster than the pattern, and seldom true
		if m := stackToken.FindStringSubmatch(agent); m != nil {
			actor.Stack = strings.Clone(m[1])
			agent = strings.Replace(agent, m[0], "", 1) // a stack may be called "crossplane"
		}
	}
	actor.Tool = toolOf(strings.ToLower(agent))
	if actor.Tool == UnknownTool || actor.Tool == SDK {
		actor.Program = programIn(agent)
	}
	for _, mark := range releaseMarks {
		if _, rest, found := strings.Cut(agent, mark); found {
			actor.Release = strings.Clone(strings.TrimPrefix(release.FindString(rest), "v"))
		}
	}
	return actor
}

// The programs that advice depends on.
const (
	helm = "helm"
	CDK  = "cdk"
)

// programs gives the mark in each program's user agent. All but Helm have CloudFormation make their changes.
var programs = []struct{ name, mark string }{
	{helm, "Helm/"},
	{"amplify", "aws-amplify-cli"},
	{CDK, "aws-cdk"},
	{"sam", "aws-sam-cli"},
	{"serverless", "serverless-framework"},
}

// programIn reads a program's user agent, or the host name that an AWS service gives as its own. It is "" for any
// other.
func programIn(agent string) string {
	for _, program := range programs {
		if strings.Contains(agent, program.mark) {
			return program.name
		}
	}
	first, _, _ := strings.Cut(strings.TrimSpace(agent), " ")
	if strings.HasSuffix(first, serviceSuffix) && serviceHost.MatchString(first) {
		return strings.Clone(first)
	}
	return ""
}

const serviceSuffix = ".amazonaws.com"

// FrontEnd names what the actor ran, as closely as its user agent tells: cdk, sam, eksctl, cli, console, sdk.
func (a Actor) FrontEnd() string { return cmp.Or(a.Program, string(a.Tool)) }

// IsHelm reports whether Helm's own client made the call.
func (a Actor) IsHelm() bool { return a.Program == helm }

// Service is the host name of the AWS service that made the call, or "".
func (a Actor) Service() string {
	if !strings.HasSuffix(a.Program, serviceSuffix) {
		return ""
	}
	return a.Program
}

func toolOf(agent string) Tool {
	for _, row := range agents {
		for _, mark := range row.marks {
			if strings.Contains(agent, mark) {
				return row.tool
			}
		}
	}
	return UnknownTool
}

// Key is the identity of the actor's principal. Where a log has only session names, those stand in.
func (a Actor) Key() string { return strings.ToLower(a.Principal) }

// SamePrincipal reports whether two calls are known to come from one principal.
func (a Actor) SamePrincipal(b Actor) bool {
	return a.Principal != "" && strings.EqualFold(a.Principal, b.Principal)
}

// Same reports whether two calls come from one principal, session and tool. Two stack tokens make two actors.
func (a Actor) Same(b Actor) bool {
	return a.SamePrincipal(b) && a.Session == b.Session && a.Tool == b.Tool && a.Stack == b.Stack
}

// IsTeamRole reports whether the principal is a role that stands for a pipeline. IAM users and Identity Center
// roles do not: several people run one stack.
func (a Actor) IsTeamRole() bool {
	h, _ := HolderOfARN(a.Principal)
	return h.Kind() == Role && !h.IsReserved()
}

// IsEKS reports whether the EKS service made the call.
func (a Actor) IsEKS() bool {
	h, _ := HolderOfARN(a.Principal)
	return strings.HasPrefix(a.Principal, "eks:") || strings.HasSuffix(a.Principal, "eks.amazonaws.com") ||
		strings.HasPrefix(h.Key(), "role/awsserviceroleforamazoneks")
}

// String is how a sentence names the actor: "terraform as role/ci-deploy from github.com/example/shop for ana".
func (a Actor) String() string { return a.caller() + a.Behind() }

// Behind names the project and the person behind the actor, as far as they are known. It starts with a space.
func (a Actor) Behind() string {
	text := ""
	if a.Project != "" {
		text += " from " + a.Project
	}
	if a.Person != "" {
		text += " for " + a.Person
	}
	return text
}

func (a Actor) caller() string {
	who := a.Principal
	if h, ok := HolderOfARN(who); ok {
		who = string(h)
	}
	switch {
	case who == "":
		return "an unknown actor"
	case a.Program != "" && a.Service() == "":
		return a.Program + " as " + who
	case a.Tool == UnknownTool || a.Tool == "":
		return who
	default:
		return string(a.Tool) + " as " + who
	}
}

// ARN is the caller as CloudTrail names it, session included.
func (a Actor) ARN() string {
	arn, _ := ParseARN(a.Principal)
	if name, isRole := strings.CutPrefix(arn.Resource, "role/"); isRole && a.Session != "" {
		arn.Service, arn.Resource = "sts", "assumed-role/"+name+"/"+a.Session
		return arn.String()
	}
	if a.Principal == "" {
		return "unknown"
	}
	return a.Principal
}
