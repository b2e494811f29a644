// Package moto starts the AWS emulator on loopback, for tests and local runs.
package moto

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// The account that moto gives a caller who has assumed no role, and the region that tests use.
const (
	Account = "123456789012"
	Region  = "us-east-1"
)

// Root is the checkout that this code was built from.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Tool returns the path of a program that scripts/tool knows, installing it if it is missing.
func Tool(ctx context.Context, name string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(Root(), "scripts", "tool"), name)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("set up %s: %w", name, err)
	}
	return strings.TrimSpace(string(out)), nil
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress(ctx context.Context) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Env is the environment that points a program's AWS clients at a loopback endpoint and at nothing else.
func Env(endpoint string) []string {
	return []string{
		"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=testing", "AWS_SECRET_ACCESS_KEY=testing", "AWS_SESSION_TOKEN=",
		"AWS_REGION=" + Region, "AWS_DEFAULT_REGION=" + Region, "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
		"CDK_DISABLE_CLI_TELEMETRY=true", "CDK_DISABLE_VERSION_CHECK=true",
	}
}

// Config is the SDK's counterpart of Env. It reads nothing from the machine.
func Config(endpoint string) aws.Config {
	return aws.Config{
		Region: Region, BaseEndpoint: &endpoint, HTTPClient: smithyhttp.ClientDoFunc(send),
		Credentials: credentials.NewStaticCredentialsProvider("testing", "testing", ""),
	}
}

var httpClient = awshttp.NewBuildableClient().Freeze()

// send keeps the SDK from repeating a call that succeeded, which a test's CreateRole does not survive.
//
// The SDK closes a request's body when the answer's headers arrive. On loopback that can be before net/http has looked
// for the body's end. The closed body's WriteTo then returns io.EOF, which net/http takes for a failed write, so it
// drops the connection under the answer. From Read, io.EOF is the ordinary end, so WriteTo is hidden.
func send(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		request.Body = struct{ io.ReadCloser }{request.Body}
	}
	return httpClient.Do(request)
}

// Server is a running moto.
type Server struct {
	URL    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs moto on a free loopback port and waits until it answers. Env adds to its environment.
func Start(ctx context.Context, env ...string) (*Server, error) {
	program, err := Tool(ctx, "moto")
	if err != nil {
		return nil, err
	}
	address, err := FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(address)
	s := &Server{URL: "http://" + address, exited: make(chan struct{})}
	s.cmd = exec.CommandContext(context.WithoutCancel(ctx), program, "-H", host, "-p", port)
	options := []string{"S3_IGNORE_SUBDOMAIN_BUCKETNAME=true", "MOTO_PORT=" + port}
	s.cmd.Env = slices.Concat(os.Environ(), Env(s.URL), options, env)
	log := &head{}
	s.cmd.Stderr = log
	if err := s.cmd.Start(); err != nil {
		return nil, fmt.Errorf("start moto: %w", err)
	}
	go func() {
		_ = s.cmd.Wait()
		close(s.exited)
	}()
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline) && ctx.Err() == nil; {
		if conn, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
			return s, conn.Close()
		}
		select {
		case <-s.exited:
			return nil, fmt.Errorf("moto stopped as it started: %s", log.text.String())
		case <-time.After(50 * time.Millisecond):
		}
	}
	s.Stop()
	return nil, errors.New("moto did not answer on " + address)
}

// AccountHeader tells moto whose account a call is for.
const AccountHeader = "x-moto-account-id"

// ConfigFor is for clients that go straight to this moto, in any account.
func (s *Server) ConfigFor(account, region string) aws.Config {
	cfg := Config(s.URL)
	cfg.Region = region
	cfg.APIOptions = append(cfg.APIOptions, smithyhttp.SetHeaderValue(AccountHeader, account))
	return cfg
}

// Reset empties every account.
func (s *Server) Reset(ctx context.Context) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/moto-api/reset", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("reset moto: %w", err)
	}
	return response.Body.Close()
}

// Stop ends the process that Start began.
func (s *Server) Stop() {
	_ = s.cmd.Process.Kill()
	<-s.exited
}

// head keeps the start of moto's log, which is where a failure to start shows.
type head struct{ text bytes.Buffer }

func (h *head) Write(p []byte) (int, error) {
	if h.text.Len() < 4096 {
		h.text.Write(p)
	}
	return len(p), nil
}

// Quick is a variable for Start that makes long runs much shorter. See quick/sitecustomize.py.
func Quick() string {
	return "PYTHONPATH=" + filepath.Join(Root(), "test", "emulator", "moto", "quick")
}
