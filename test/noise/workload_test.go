package noise

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// platform is how a workload gets its role.
type platform int

const (
	onEC2 platform = iota
	onLambda
	withIRSA
	withPodIdentity
	onECS
)

// workload is a program with a role.
type workload struct {
	name, role string
	platform   platform
	attached   []string
	// actions are in an inline policy or, if policy is set, in that managed policy.
	actions []string
	policy  string
	version int
	// inline is the inline policy's name, once it has been renamed. Parts has the action of each that was split off.
	inline string
	parts  map[string]string
	// used has the actions that it is logged making.
	used []string
	// callers are the other principals that may assume the role.
	callers []string
	// association and permission are the ids of its Pod Identity association and of its function's one statement.
	association, permission string
	// hasWholePolicy means that its function has a whole policy in place of that statement.
	hasWholePolicy bool
	// revision is the latest of its task definition. Chained means that its role is its association's target role.
	revision int
	chained  bool
	// readable is what its Kubernetes role lets it list. HasHook means that its chart runs a job at each release.
	readable []string
	hasHook  bool
	// habit is an optional call that it has always been denied, since habitSince. It is empty for most.
	habit      string
	habitSince time.Time
}

func runsOn(p platform) func(*workload) bool {
	return func(w *workload) bool { return w.platform == p }
}
func inCluster(w *workload) bool          { return w.platform == withIRSA || w.platform == withPodIdentity }
func isInline(w *workload) bool           { return w.policy == "" }
func isManaged(w *workload) bool          { return w.policy != "" }
func hasCallers(w *workload) bool         { return len(w.callers) > 0 }
func hasSpareAttachment(w *workload) bool { return len(w.attached) > 1 }
func hasSpareAction(w *workload) bool     { return len(w.actions) > 1 }

func (w *workload) inlineName() string { return cmp.Or(w.inline, "main") }
func (w *workload) roleARN() string    { return iamARN("role/" + w.role) }

var (
	awsPolicies = strings.Fields(`AmazonS3ReadOnlyAccess AmazonSQSFullAccess AmazonSSMManagedInstanceCore
		CloudWatchAgentServerPolicy AWSXRayDaemonWriteAccess AmazonDynamoDBReadOnlyAccess AmazonSNSFullAccess
		AmazonEC2ContainerRegistryReadOnly AmazonKinesisReadOnlyAccess AmazonSESFullAccess AmazonAthenaFullAccess
		AmazonRDSReadOnlyAccess SecretsManagerReadWrite AmazonEventBridgeReadOnlyAccess AWSStepFunctionsReadOnlyAccess`)
	someActions = strings.Fields(`s3:GetObject s3:PutObject s3:ListBucket sqs:SendMessage sqs:ReceiveMessage sns:Publish
		kms:Decrypt kms:GenerateDataKey secretsmanager:GetSecretValue ssm:GetParameter dynamodb:Query dynamodb:PutItem
		dynamodb:DescribeTable logs:CreateLogStream events:PutEvents states:StartExecution ecr:BatchGetImage
		athena:StartQueryExecution glue:GetTable kinesis:DescribeStream`)
	// No wildcard that a refactor makes of those covers one of these, which are denied whatever the policies say.
	optionalCalls = []string{"ec2:DescribeTags", "logs:PutRetentionPolicy", "iam:ListAccountAliases"}
)

// another picks from a list something that is not held yet. It makes a name up once all of them are.
func (s *stack) another(from, held []string, prefix string) string {
	for _, i := range s.Perm(len(from)) {
		if !slices.Contains(held, prefix+from[i]) {
			return prefix + from[i]
		}
	}
	return prefix + strings.ReplaceAll(s.fresh(from[0]), "-", "")
}

func (s *stack) anotherPolicy(held []string) string {
	return s.another(awsPolicies, held, "arn:aws:iam::aws:policy/")
}

func (s *stack) newWorkload(p platform) *workload {
	name := s.fresh("app")
	w := &workload{name: name, role: name, platform: p, readable: []string{"configmaps"}, hasHook: s.chance(0.2)}
	for range 1 + s.IntN(2) {
		w.attached = append(w.attached, s.anotherPolicy(w.attached))
	}
	for range 1 + s.IntN(4) {
		w.actions = append(w.actions, s.another(someActions, w.actions, ""))
	}
	if s.chance(0.3) {
		w.policy = iamARN("policy/" + name)
	}
	w.chained = p == withPodIdentity && s.chance(0.3)
	if s.chance(0.1) {
		w.habit = pick(s.organization, optionalCalls)
	}
	return w
}

func (s *stack) anyPlatform() platform {
	return pick(s.organization, []platform{onEC2, onLambda, onLambda, withIRSA, withIRSA, withPodIdentity, onECS})
}

func (s *stack) addWorkload() {
	w := s.newWorkload(s.anyPlatform())
	s.create(w)
	s.workloads = append(s.workloads, w)
	if s.chance(0.15) { // IAM takes some seconds to spread a new grant
		s.denyWorkload(w, w.actions[0], 1+s.IntN(4), 5*time.Second)
	}
}

func (s *stack) create(w *workload) {
	if w.policy != "" {
		s.createPolicy(w)
	}
	s.createRole(w)
	s.createLink(w)
}

func (s *stack) destroy(w *workload) {
	s.deleteLink(w)
	s.deleteRole(w)
	if w.policy != "" {
		s.call("iam:DeletePolicy", object{"policyArn": w.policy})
	}
}

func (s *stack) retire(w *workload) {
	for _, r := range s.naming(w) {
		r.readers = without(r.readers, w)
		s.putPolicy(r)
	}
	s.destroy(w)
	s.workloads = without(s.workloads, w)
}

// preview deploys a branch and destroys it. A branch that is pushed again comes back under the same names.
func (s *stack) preview() {
	w := s.newWorkload(s.anyPlatform())
	for push := range 1 + s.IntN(3) {
		if push > 0 {
			s.nextRun(5*time.Minute, 5*time.Hour)
		}
		s.create(w)
		s.nextRun(10*time.Minute, 6*time.Hour)
		s.destroy(w)
	}
}

func (s *stack) rollBack() {
	w := s.newWorkload(s.anyPlatform())
	s.create(w)
	s.wait(20*time.Second, 15*time.Minute)
	s.destroy(w)
	s.nextRun(5*time.Minute, 2*time.Hour)
	s.create(w)
	s.workloads = append(s.workloads, w)
}

func (s *stack) createRole(w *workload) {
	parameters := object{"path": "/", "roleName": w.role, "assumeRolePolicyDocument": encode(w.trust(w.platform))}
	if s.tagged {
		parameters["tags"] = []object{{"key": "stack", "value": s.name}}
	}
	created := object{"roleName": w.role, "arn": w.roleARN(), "roleId": fmt.Sprintf("AROA%016X", s.Uint64())}
	s.callWithAnswer("iam:CreateRole", parameters, object{"role": created})
	for _, policy := range w.attached {
		s.attach(w, policy)
	}
	if w.policy == "" {
		s.putActions(w)
	} else {
		s.attach(w, w.policy)
	}
	for _, name := range w.partNames() {
		s.putInline(w, name, []string{w.parts[name]})
	}
	w.habitSince = s.now
}

func (s *stack) deleteRole(w *workload) {
	s.endHabit(w)
	for _, policy := range w.attached {
		s.detach(w, policy)
	}
	if w.policy == "" {
		s.deleteInline(w, w.inlineName())
	} else {
		s.detach(w, w.policy)
	}
	for _, name := range w.partNames() {
		s.deleteInline(w, name)
	}
	s.call("iam:DeleteRole", object{"roleName": w.role})
}

// replaceRole destroys a role and makes it again, with all that it had and all that named it.
func (s *stack) replaceRole(w *workload) {
	if w.platform == onEC2 {
		s.leaveProfile(w)
	}
	s.deleteRole(w)
	s.createRole(w)
	s.relink(w)
	for _, r := range s.naming(w) {
		s.putPolicy(r)
	}
}

// renameRole makes the new role first, points everything at it, and then destroys the old one.
func (s *stack) renameRole(w *workload) {
	old := *w
	w.role = s.fresh(w.name)
	s.createRole(w)
	if w.platform == onEC2 {
		s.leaveProfile(&old)
	}
	s.relink(w)
	for _, r := range s.naming(w) {
		s.putPolicy(r)
	}
	s.wait(0, 90*time.Second)
	s.deleteRole(&old)
}

// as returns a writer for the calls that a workload makes, from the stack's present time.
func (s *stack) as(w *workload, work string) *writer {
	by := caller{account, w.role, w.name, sdkAgent}
	if w.platform == onEC2 {
		by.session = "i-0" + strings.TrimPrefix(w.name, "app-")
	}
	if w.platform == withPodIdentity {
		by.session = "eks-prod-" + w.name
	}
	calls := &writer{organization: s.organization, by: by, now: s.now, work: work}
	if w.platform == withIRSA {
		calls.provider = iamARN("oidc-provider/oidc.eks." + region + ".amazonaws.com/id/0A1B")
	}
	return calls
}

// denyWorkload logs some denials of one action, and returns the time after the last.
func (s *stack) denyWorkload(w *workload, action string, times int, pause time.Duration) time.Time {
	calls := s.as(w, s.work)
	for range times {
		calls.deny(action, "*", noIdentityPolicy)
		calls.wait(0, pause)
	}
	return calls.now
}

// endHabit logs the optional calls that a workload has been denied since its role was made.
func (s *stack) endHabit(w *workload) {
	if w.habit == "" {
		return
	}
	calls := s.as(w, "denied: a workload's optional call")
	calls.now = w.habitSince
	for calls.wait(time.Minute, time.Hour); calls.now.Before(s.now); calls.wait(10*time.Minute, 6*time.Hour) {
		calls.deny(w.habit, "*", noIdentityPolicy)
	}
}
