package emulator

import (
	"context"
	"io"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"holdfast/internal/core/finding"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
	"holdfast/test/emulator/moto"
	"holdfast/test/emulator/standin"
)

// Cloud is one running installation. Drive it from one goroutine.
type Cloud struct {
	*Assembly
	// Now is the virtual time.
	Now time.Time
	// Stacks holds the audit stack first. Store is its table.
	Stacks []*Stack
	Store  *store.Store
	// URL is the proxy, for programs that should see this cloud.
	URL string
	// Alerts holds what a subscriber to the alert topic has received.
	Alerts []Alert
	// Errors holds the invocations that failed whole.
	Errors []error
	// Env adds to the functions' environment.
	Env []string
	// LogsRestores makes Drain raise the event for each policy that a function has attached, as CloudTrail would.
	LogsRestores bool
	// Log takes the functions' output, from several goroutines.
	Log io.Writer

	// WorkloadLogs answers FilterLogEvents, once it has a group.
	WorkloadLogs WorkloadLogs
	LastAccessed LastAccessed

	// The proxy answers from these, where moto has no answer.
	RoleStacks     map[string]string          // the CloudFormation stack that each role is in
	StackInstances map[string][]StackInstance // by the StackSet's name
	Concurrency    int                        // Lambda's quota
	StandIns       standin.Services

	ctx       context.Context
	moto      *moto.Server
	proxy     *httptest.Server
	instances map[placement]instance
	matchers  map[string]bool // the buses that match has made, by account and name
	hidden    []hiddenMessage

	mu         sync.Mutex           // guards the rest, which the proxy touches
	roles      map[string]*Resource // by ARN
	callers    map[string]string    // the role's ARN for each access key that is held to one
	calls      []*Call
	violations []string
	relayed    []cloudtrail.Envelope
	news       news
	inject     func(*Call) *Fault
}

// Alert is one SNS message.
type Alert struct {
	finding.Finding
	JSON       string
	Attributes map[string]string
	Received   time.Time
}

// defaultConcurrency is Lambda's quota in an account that is not new.
const defaultConcurrency = 1000

// Start empties a moto and creates in it what the assembly's templates describe.
func Start(ctx context.Context, server *moto.Server, a *Assembly, now time.Time) (*Cloud, error) {
	if err := server.Reset(ctx); err != nil {
		return nil, err
	}
	return start(ctx, server, a, now, (*Cloud).provision)
}

// Attach runs an assembly's functions on the resources that CloudFormation has already made in a moto.
func Attach(ctx context.Context, server *moto.Server, a *Assembly, now time.Time) (*Cloud, error) {
	return start(ctx, server, a, now, (*Cloud).provisionSubscriptions)
}

func start(
	ctx context.Context, server *moto.Server, a *Assembly, now time.Time, provision func(*Cloud) error,
) (*Cloud, error) {
	stacks, err := a.deployments()
	if err != nil {
		return nil, err
	}
	c := &Cloud{
		Assembly: a, Now: now, Stacks: stacks, Log: io.Discard,
		RoleStacks:     map[string]string{},
		StackInstances: map[string][]StackInstance{},
		Concurrency:    defaultConcurrency,
		StandIns:       standin.Services{Regions: []string{a.Region}},
		ctx:            ctx,
		moto:           server,
		instances:      map[placement]instance{},
		matchers:       map[string]bool{},
		roles:          map[string]*Resource{},
		callers:        map[string]string{},
	}
	for _, stack := range stacks {
		for _, role := range stack.Of("IAM::Role") {
			c.roles[role.ARN] = role
		}
	}
	c.proxy = httptest.NewServer(c)
	c.URL = c.proxy.URL
	c.Store = store.New(dynamo.New(c.Config(moto.Account, a.Region), a.Settings.Name), a.Settings)

	err = provision(c)
	if err == nil {
		err = c.listenForAlerts()
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends the functions and the proxy.
func (c *Cloud) Stop() {
	for _, p := range c.instances {
		p.Stop()
	}
	c.proxy.Close()
}

func (c *Cloud) auditStack() *Stack { return c.Stacks[0] }

const administratorKeyPrefix = "account-"

// Key is an access key that the proxy takes for an administrator of an account.
func Key(account string) string { return administratorKeyPrefix + account }

// KeyFor is an access key that the proxy holds to some policies of the audit stack, as it does a function.
func (c *Cloud) KeyFor(policies ...string) string {
	role := &Resource{}
	for _, p := range c.auditStack().Of("IAM::ManagedPolicy") {
		isThisOne := func(name string) bool { return c.Settings.Named(name) == p.Name }
		if slices.ContainsFunc(policies, isThisOne) {
			role.Policies = append(role.Policies, InlinePolicy{p.PolicyDocument})
		}
	}
	key := "person-" + strings.Join(policies, "-")
	arn := "arn:aws:iam::" + moto.Account + ":role/" + key
	c.mu.Lock()
	defer c.mu.Unlock()
	c.callers[key] = arn
	c.roles[arn] = role
	return key
}

// Config is for clients that act as an account's administrator.
func (c *Cloud) Config(account, region string) aws.Config {
	cfg := moto.Config(c.URL)
	cfg.Region = region
	cfg.Credentials = credentials.NewStaticCredentialsProvider(Key(account), "testing", "")
	return cfg
}

// Queue is the URL of one of the audit stack's queues, such as settings.DeadLetters.
func (c *Cloud) Queue(name string) string { return QueueURL(moto.Account, c.Settings.Named(name)) }

// Standing returns the latest alert of each finding that has not been withdrawn.
func (c *Cloud) Standing() []finding.Finding {
	latest := map[string]int{} // an index in Alerts, by finding
	for i, a := range c.Alerts {
		if at, seen := latest[a.ID]; !seen || a.Revision >= c.Alerts[at].Revision {
			latest[a.ID] = i
		}
	}
	var standing []finding.Finding
	for i, a := range c.Alerts {
		if latest[a.ID] == i && a.Status != finding.Withdrawn {
			standing = append(standing, a.Finding)
		}
	}
	return standing
}
