package emulator

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/pipeline/function/env"
)

// Process is one instance of a function: its binary, and the Runtime API that it polls on loopback.
type Process struct {
	api     *httptest.Server
	cmd     *exec.Cmd
	next    chan Invocation
	results chan result
	exited  chan struct{}
}

// Invocation is an event, with the virtual time and the real time that the function has.
type Invocation struct {
	Payload []byte
	Now     time.Time
	Timeout time.Duration
}

type result struct {
	body   []byte
	failed bool
}

// StartProcess runs a bootstrap with only the given environment.
func StartProcess(ctx context.Context, program string, environment []string, log io.Writer) (*Process, error) {
	p := &Process{next: make(chan Invocation), results: make(chan result, 1), exited: make(chan struct{})}
	p.api = httptest.NewServer(p)
	p.cmd = exec.CommandContext(ctx, program)
	p.cmd.Env = append(slices.Clone(environment), "AWS_LAMBDA_RUNTIME_API="+p.api.Listener.Addr().String())
	p.cmd.Stdout, p.cmd.Stderr = log, log
	if err := p.cmd.Start(); err != nil {
		p.api.Close()
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// ServeHTTP is the Runtime API: a POST gives a result, and a GET waits for the next event.
func (p *Process) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		body, _ := io.ReadAll(r.Body)
		p.results <- result{body, strings.HasSuffix(r.URL.Path, "/error")}
		w.WriteHeader(http.StatusAccepted)
		return
	}
	select {
	case <-p.exited:
	case in := <-p.next:
		clientContext := fmt.Sprintf(`{"custom":{%q:%q}}`, env.Clock, in.Now.Format(time.RFC3339Nano))
		w.Header().Set("Lambda-Runtime-Aws-Request-Id", "local")
		w.Header().Set("Lambda-Runtime-Deadline-Ms", strconv.FormatInt(time.Now().Add(in.Timeout).UnixMilli(), 10))
		w.Header().Set("Lambda-Runtime-Client-Context", clientContext)
		_, _ = w.Write(in.Payload)
	}
}

// ErrExited means that the process ended before it answered.
var ErrExited = errors.New("the function exited")

// Invoke hands the process one event and waits for its answer.
func (p *Process) Invoke(in Invocation) ([]byte, error) {
	select {
	case p.next <- in:
	case <-p.exited:
		return nil, ErrExited
	}
	select {
	case r := <-p.results:
		if r.failed {
			return nil, fmt.Errorf("the function failed: %s", r.body)
		}
		return r.body, nil
	case <-p.exited:
		return nil, ErrExited
	case <-time.After(in.Timeout):
		p.Kill()
		return nil, fmt.Errorf("timed out: %w", ErrExited)
	}
}

// Kill ends the process at once.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

// Stop ends the process and its Runtime API.
func (p *Process) Stop() {
	p.Kill()
	p.api.Close()
}
