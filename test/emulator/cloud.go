package emulator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"holdfast/internal/core/finding"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/pipeline/function/env"
	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
	"holdfast/test/emulator/moto"
)

// Cloud is one running installation. Drive it from one goroutine.
type Cloud struct {
	*Assembly
	// Now is the virtual time.
	Now time.Time
	// Stacks holds the main stack first. Store is its table.
	Stacks []*Stack
	Store  *store.Store
	// URL is the proxy, for programs that should see this cloud.
	URL string
	// Alerts holds what a subscriber to the topic has received.
	Alerts []Alert
	// Errors holds the invocations that failed whole.
	Errors []error
	// RoleStacks says which CloudFormation stack each role is in. Env adds to the functions' environment.
	RoleStacks map[string]string
	Env        []string
	// Log takes the functions' output, from several goroutines.
	Log io.Writer

	ctx       context.Context
	moto      *moto.Server
	proxy     *httptest.Server
	roles     map[string]*Resource
	processes map[string]*Process
	matchers  map[string]bool
	parked    []parked

	mu         sync.Mutex // guards what the proxy touches
	callers    map[string]string
	calls      []*Call
	violations []string
	relayed    []cloudtrail.Envelope
	sent       []string // the queues that may have something new
	inject     func(*Call) *Fault
}

// Alert is one SNS message.
type Alert struct {
	finding.Finding
	JSON       string
	Attributes map[string]string
	Received   time.Time
}

// Start empties a moto and creates in it what the assembly's templates describe.
func Start(ctx context.Context, server *moto.Server, a *Assembly, now time.Time) (*Cloud, error) {
	c := &Cloud{
		Assembly: a, Now: now, Log: io.Discard, RoleStacks: map[string]string{}, ctx: ctx, moto: server,
		roles: map[string]*Resource{}, processes: map[string]*Process{}, matchers: map[string]bool{}, callers: map[string]string{},
	}
	c.proxy = httptest.NewServer(c)
	c.URL = c.proxy.URL
	c.Store = store.New(dynamo.New(c.Config(moto.Account, a.Region), a.Settings.Name), a.Settings)
	reset, _ := http.NewRequestWithContext(ctx, http.MethodPost, server.URL+"/moto-api/reset", nil)
	response, err := http.DefaultTransport.RoundTrip(reset)
	if err == nil {
		_ = response.Body.Close()
		c.Stacks, err = a.deployments()
	}
	for _, stack := range c.Stacks {
		if err == nil {
			err = c.provision(stack)
		}
	}
	if err == nil {
		err = c.subscribe()
	}
	if err != nil {
		c.Stop()
		return nil, err
	}
	return c, nil
}

// Stop ends the functions and the proxy.
func (c *Cloud) Stop() {
	for _, p := range c.processes {
		p.Stop()
	}
	c.proxy.Close()
}

const accountKeyPrefix = "account-"

// Key is an access key that the proxy takes for an administrator of an account.
func Key(account string) string { return accountKeyPrefix + account }

// KeyFor is an access key that the proxy holds to some policies of the main stack, as it does a function.
func (c *Cloud) KeyFor(policies ...string) string {
	role := &Resource{}
	for _, p := range c.Stacks[0].Of("IAM::ManagedPolicy") {
		for _, name := range policies {
			if p.Name == c.Settings.Named(name) {
				role.Policies = append(role.Policies, struct{ PolicyDocument json.RawMessage }{p.PolicyDocument})
			}
		}
	}
	key := "person-" + strings.Join(policies, "-")
	c.mu.Lock()
	defer c.mu.Unlock()
	c.callers[key] = "arn:aws:iam::" + moto.Account + ":role/" + key
	c.roles[c.callers[key]] = role
	return key
}

// Config is for clients that act as an account's administrator.
func (c *Cloud) Config(account, region string) aws.Config {
	cfg := moto.Config(c.URL)
	cfg.Region, cfg.Credentials = region, credentials.NewStaticCredentialsProvider(Key(account), "testing", "")
	return cfg
}

// direct is Config for the proxy's own calls, which cannot wait on the proxy.
func (c *Cloud) direct(account, region string) aws.Config {
	cfg := moto.Config(c.moto.URL)
	cfg.Region, cfg.APIOptions = region, []func(*middleware.Stack) error{smithyhttp.SetHeaderValue(accountHeader, account)}
	return cfg
}

// function finds a function by its short name in an account.
func (c *Cloud) function(name, account string) *Resource {
	for _, stack := range c.Stacks {
		for _, f := range stack.Of("Lambda::Function") {
			if f.Name == c.Settings.Named(name) && stack.Account == account {
				return f
			}
		}
	}
	return nil
}

// NewProcess starts one more instance of a function, as its template describes it. The caller stops it.
func (c *Cloud) NewProcess(name, account, region string) (*Process, time.Duration, error) {
	f := c.function(name, account)
	if f == nil {
		return nil, 0, fmt.Errorf("no stack in %s has the function %s", account, name)
	}
	key, dir := "function-"+name+"-"+account, filepath.Join(c.Dir, "functions", name)
	c.mu.Lock()
	c.callers[key] = f.Role
	c.mu.Unlock()
	environment := append(moto.Env(c.URL), "AWS_ACCESS_KEY_ID="+key, "AWS_REGION="+region, "LAMBDA_TASK_ROOT="+dir, env.Replay+"=1",
		env.SlackAPI+"=http://127.0.0.1:9")
	for name, value := range f.Environment.Variables {
		environment = append(environment, name+"="+value)
	}
	p, err := StartProcess(c.ctx, filepath.Join(dir, "bootstrap"), append(environment, c.Env...), c.Log)
	return p, time.Duration(f.Timeout) * time.Second, err
}

func (c *Cloud) invoke(name, account, region string, payload []byte) ([]byte, error) {
	id := strings.Join([]string{name, account, region}, " ")
	if c.processes[id] == nil {
		p, _, err := c.NewProcess(name, account, region)
		if err != nil {
			return nil, err
		}
		c.processes[id] = p
	}
	f := c.function(name, account)
	answer, err := c.processes[id].Invoke(Invocation{payload, c.Now, time.Duration(f.Timeout) * time.Second})
	if errors.Is(err, ErrExited) {
		c.processes[id].Stop()
		delete(c.processes, id)
	}
	if err != nil {
		c.Errors = append(c.Errors, fmt.Errorf("%s: %w", name, err))
	}
	return answer, err
}

// Invoke calls one of the audit account's functions.
func (c *Cloud) Invoke(name string, payload []byte) ([]byte, error) {
	return c.invoke(name, moto.Account, c.Region, payload)
}

// Kill ends the running instance of one of the audit account's functions. It is for a Fault's Then.
func (c *Cloud) Kill(name string) {
	if p := c.processes[strings.Join([]string{name, moto.Account, c.Region}, " ")]; p != nil {
		p.Kill()
	}
}

// Queue is the URL of one of the main stack's queues, such as settings.DeadLetters.
func (c *Cloud) Queue(name string) string { return QueueURL(moto.Account, c.Settings.Named(name)) }

// Snapshot does what the hourly schedule does, and runs the snapshots to their end.
func (c *Cloud) Snapshot() error {
	_, err := c.Invoke("snapshot", []byte(`{"source":"aws.events","detail-type":"Scheduled Event"}`))
	return errors.Join(err, c.Drain())
}

// Standing returns the last alert of each finding that has not been withdrawn.
func (c *Cloud) Standing() []finding.Finding {
	latest := map[string]int{}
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

func (c *Cloud) topic() string {
	return "arn:aws:sns:" + c.Region + ":" + moto.Account + ":" + c.Settings.Named(settings.AlertTopic)
}

// Running gives the process id of each function that has been invoked.
func (c *Cloud) Running() map[string]int {
	pids := map[string]int{}
	for id, p := range c.processes {
		pids[strings.Fields(id)[0]] = p.cmd.Process.Pid
	}
	return pids
}
