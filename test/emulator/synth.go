// Package emulator runs a synthesized Holdfast on loopback: moto for the services, the real function binaries over the
// Lambda Runtime API, and a proxy between them that holds each function to its synthesized role. Its clock is virtual.
package emulator

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"holdfast/infra/bootstraps"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator/moto"
)

// Assembly is a synthesized installation, with its functions built for this machine.
type Assembly struct {
	Dir      string
	Region   string
	Settings *settings.Settings
}

func cache(parts ...string) string {
	return filepath.Join(append([]string{moto.Root(), ".cache"}, parts...)...)
}

// Binaries is the folder of the functions that Build makes.
func Binaries() string { return cache("functions") }

var built struct {
	sync.Once
	stamp string
	err   error
}

// Build compiles the functions and the CDK app, once, and returns a stamp that changes when any of them does.
func Build(ctx context.Context) (string, error) {
	built.Do(func() {
		app := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", cache("app"), "./infra/app")
		app.Dir, app.Stderr = moto.Root(), os.Stderr
		built.err = errors.Join(app.Run(), bootstraps.Build(ctx, moto.Root(), Binaries(), runtime.GOOS, runtime.GOARCH, bootstraps.Functions))
		programs, _ := filepath.Glob(filepath.Join(Binaries(), "*"))
		hash := sha256.New()
		for _, program := range append(programs, cache("app")) {
			if file, err := os.Open(program); err == nil {
				_, _ = io.CopyN(hash, file, 64<<10) // Go's build id is near the start
				_ = file.Close()
			}
		}
		built.stamp = fmt.Sprintf("%x", hash.Sum(nil))
	})
	return built.stamp, built.err
}

// NodePath is a PATH with the Node.js that CDK needs at its head.
func NodePath(ctx context.Context) (string, error) {
	node, err := moto.Tool(ctx, "node")
	return filepath.Dir(node) + string(os.PathListSeparator) + os.Getenv("PATH"), err
}

// Synthesize runs the CDK app on some settings, unless it has already done so with the same code.
func Synthesize(ctx context.Context, s *settings.Settings, region string) (*Assembly, error) {
	stamp, err := Build(ctx)
	if err != nil {
		return nil, err
	}
	text, _ := json.Marshal(s)
	a := &Assembly{cache("synth", fmt.Sprintf("%.6x", sha256.Sum256(append(text, region...)))), region, s}
	if old, _ := os.ReadFile(filepath.Join(a.Dir, "stamp")); string(old) == stamp {
		return a, nil
	}
	path, err := NodePath(ctx)
	file := filepath.Join(a.Dir, settingsfile.DefaultPath)
	if err = errors.Join(err, os.RemoveAll(a.Dir), os.MkdirAll(a.Dir, 0o755), os.WriteFile(file, text, 0o644)); err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, cache("app"), "-binaries", Binaries())
	cmd.Env = append(append(os.Environ(), moto.Env("http://127.0.0.1:9")...), "PATH="+path, settingsfile.Variable+"="+file, "CDK_OUTDIR="+a.Dir,
		"CDK_DEFAULT_ACCOUNT="+moto.Account, "CDK_DEFAULT_REGION="+region, `CDK_CONTEXT_JSON={"aws:cdk:disable-asset-staging":true}`)
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("synthesize: %w\n%s", err, out)
	}
	return a, os.WriteFile(filepath.Join(a.Dir, "stamp"), []byte(stamp), 0o644)
}

// deployments lists where CloudFormation would put each template: the audit account's stacks as they are, the member
// template in every listed account and region, and a member's relay in its own.
func (a *Assembly) deployments() ([]*Stack, error) {
	files, _ := filepath.Glob(filepath.Join(a.Dir, "*.template.json"))
	var stacks []*Stack
	add := func(file, account, region string) error {
		stack, err := LoadStack(file, account, region)
		stacks = append(stacks, stack)
		return err
	}
	err := add(filepath.Join(a.Dir, a.Settings.Name+".template.json"), moto.Account, a.Region)
	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), a.Settings.Name), ".template.json")
		for _, region := range a.Settings.AllRegions(a.Region) {
			if name == "-forward-"+region || name == "-relay-"+region {
				err = errors.Join(err, add(file, moto.Account, region))
			}
			for _, account := range a.Settings.AccountIDs() {
				if account != moto.Account && (strings.HasPrefix(name, "-member-") || name == "-relay-"+account+"-"+region) {
					err = errors.Join(err, add(file, account, region))
				}
			}
		}
	}
	return stacks, err
}
