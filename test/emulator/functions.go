package emulator

import (
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"holdfast/internal/pipeline/function/env"
	"holdfast/test/emulator/moto"
)

// placement is a function, by its short name, in an account and a region. The emulator runs one instance of each.
type placement struct{ name, account, region string }

// instance is a running function.
type instance struct {
	*Process
	timeout time.Duration
}

func (c *Cloud) inAuditStack(name string) placement { return placement{name, moto.Account, c.Region} }

// scheduledEvent is what a schedule's rule sends.
const scheduledEvent = `{"source":"aws.events","detail-type":"Scheduled Event"}`

// function finds a function in its account's templates. The region does not matter, since one relay stands for all.
func (c *Cloud) function(at placement) (*Stack, *Resource, error) {
	for _, stack := range c.Stacks {
		f := stack.Named("Lambda::Function", c.Settings.Named(at.name))
		if f != nil && stack.Account == at.account {
			return stack, f, nil
		}
	}
	return nil, nil, fmt.Errorf("no stack in %s has the function %s", at.account, at.name)
}

// NewProcess starts one more instance of a function, as its template describes it, with a key that the proxy holds to
// its role. It returns the function's timeout too. The caller stops it.
func (c *Cloud) NewProcess(name, account, region string) (*Process, time.Duration, error) {
	at := placement{name, account, region}
	stack, f, err := c.function(at)
	if err != nil {
		return nil, 0, err
	}
	key := "function-" + at.name + "-" + at.account
	c.mu.Lock()
	c.callers[key] = f.Role
	if reason := c.whyNoLogs(stack, f); reason != "" {
		c.violations = append(c.violations, reason)
	}
	c.mu.Unlock()

	environment := append(moto.Env(c.URL),
		"AWS_ACCESS_KEY_ID="+key,
		"AWS_REGION="+at.region,
		"LAMBDA_TASK_ROOT="+filepath.Join(c.Dir, "functions", at.name),
		env.Replay+"=1",
		env.SlackAPI+"="+closedPort,
		env.PagerDutyAPI+"="+closedPort)
	for name, value := range f.Environment.Variables {
		environment = append(environment, name+"="+value)
	}
	process, err := StartProcess(c.ctx, filepath.Join(Binaries(), at.name), append(environment, c.Env...), c.Log)
	return process, time.Duration(f.Timeout) * time.Second, err
}

// invoke starts the function if it is not running. It keeps the error of an invocation that fails in Errors too.
func (c *Cloud) invoke(at placement, payload []byte) ([]byte, error) {
	if _, running := c.instances[at]; !running {
		process, timeout, err := c.NewProcess(at.name, at.account, at.region)
		if err != nil {
			return nil, err
		}
		c.instances[at] = instance{process, timeout}
	}
	running := c.instances[at]
	answer, err := running.Invoke(Invocation{Payload: payload, Now: c.Now, Timeout: running.timeout})
	if errors.Is(err, ErrExited) {
		running.Stop()
		delete(c.instances, at)
	}
	if err != nil {
		c.Errors = append(c.Errors, fmt.Errorf("%s: %w", at.name, err))
	}
	return answer, err
}

// Invoke calls one of the audit stack's functions.
func (c *Cloud) Invoke(name string, payload []byte) ([]byte, error) {
	return c.invoke(c.inAuditStack(name), payload)
}

// Kill ends the running instance of one of the audit stack's functions. It is for a Fault's Then.
func (c *Cloud) Kill(name string) {
	if running, found := c.instances[c.inAuditStack(name)]; found {
		running.Kill()
	}
}

// Snapshot does what the hourly schedule does, and runs the snapshots to their end.
func (c *Cloud) Snapshot() error {
	_, err := c.Invoke("snapshot", []byte(scheduledEvent))
	return errors.Join(err, c.Drain())
}

// Running gives the process id of each function that has been invoked.
func (c *Cloud) Running() map[string]int {
	pids := map[string]int{}
	for at, p := range c.instances {
		pids[at.name] = p.cmd.Process.Pid
	}
	return pids
}
