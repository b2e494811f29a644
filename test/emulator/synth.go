// Package emulator runs a synthesized Holdfast on loopback: moto for the services, the real function binaries over the
// Lambda Runtime API, and a proxy between them that holds each function to its synthesized role. Its clock is virtual.
package emulator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"syscall"

	"holdfast/infra/bootstraps"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/settingsfile"
	"holdfast/test/emulator/moto"
)

// closedPort is an endpoint for programs that must reach nothing.
const closedPort = "http://127.0.0.1:9"

// Assembly is a synthesized installation. Its functions run from Binaries, whatever machine it was synthesized for.
type Assembly struct {
	Dir      string
	Region   string
	Settings *settings.Settings
	// MemberTemplate, if set, is the file that the members have deployed in place of the synthesized one.
	MemberTemplate string
	// Parameters has the values that stacks were given, by the path of their templates.
	Parameters map[string]map[string]string
}

func cache(parts ...string) string {
	return filepath.Join(append([]string{moto.Root(), ".cache"}, parts...)...)
}

// Binaries is the folder of the functions that Build makes.
func Binaries() string { return cache("functions") }

var built struct {
	once  sync.Once
	stamp string
	err   error
}

// Build compiles the functions and the CDK app, once, and returns a stamp that changes when any of them does.
func Build(ctx context.Context) (string, error) {
	built.once.Do(func() { built.stamp, built.err = build(ctx) })
	return built.stamp, built.err
}

func build(ctx context.Context) (string, error) {
	// Several packages' tests build at once, and none may start a program that another is still writing.
	lock, err := lockFile(cache("build.lock"))
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()

	app := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", cache("app"), "./infra/app")
	app.Dir = moto.Root()
	if out, err := app.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the CDK app: %w\n%s", err, out)
	}
	err = bootstraps.Build(ctx, moto.Root(), Binaries(), runtime.GOOS, runtime.GOARCH, bootstraps.Functions)
	if err != nil {
		return "", err
	}
	functions, err := filepath.Glob(filepath.Join(Binaries(), "*"))
	if err != nil {
		return "", err
	}
	return stampOf(append(functions, cache("app")))
}

// lockFile waits until no other process holds a file, and holds it until it is closed.
func lockFile(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

// stampOf hashes the start of each program, which is where Go's build id is.
func stampOf(programs []string) (string, error) {
	hash := sha256.New()
	for _, program := range programs {
		file, err := os.Open(program)
		if err != nil {
			return "", err
		}
		_, err = io.CopyN(hash, file, 64<<10)
		_ = file.Close()
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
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
	// The emulator's users subscribe to the topics themselves, so the app must not ask for an email, Slack or PagerDuty.
	subscribed := *s
	subscribed.TopicIsEnough = true
	text, err := json.Marshal(subscribed)
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("%.6x", sha256.Sum256(slices.Concat(text, []byte(region))))
	a := &Assembly{Dir: cache("synth", name), Region: region, Settings: s}
	lock, err := lockFile(a.Dir + ".lock") // another package's tests may want the same settings
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()
	stampFile := filepath.Join(a.Dir, "stamp")
	if old, _ := os.ReadFile(stampFile); string(old) == stamp {
		return a, nil
	}
	if err := a.runApp(ctx, text); err != nil {
		return nil, err
	}
	return a, os.WriteFile(stampFile, []byte(stamp), 0o644)
}

// runApp empties the assembly's folder, and has the CDK app fill it.
func (a *Assembly) runApp(ctx context.Context, settingsText []byte) error {
	path, err := NodePath(ctx)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(a.Dir); err != nil {
		return err
	}
	if err := os.MkdirAll(a.Dir, 0o755); err != nil {
		return err
	}
	file := filepath.Join(a.Dir, settingsfile.DefaultPath)
	if err := os.WriteFile(file, settingsText, 0o644); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, cache("app"), "-binaries", Binaries())
	cmd.Env = slices.Concat(os.Environ(), moto.Env(closedPort), []string{
		"PATH=" + path,
		settingsfile.Variable + "=" + file,
		"CDK_OUTDIR=" + a.Dir,
		"CDK_DEFAULT_ACCOUNT=" + moto.Account,
		"CDK_DEFAULT_REGION=" + a.Region,
		`CDK_CONTEXT_JSON={"aws:cdk:disable-asset-staging":true}`,
	})
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("synthesize: %w\n%s", err, out)
	}
	return nil
}

// deployment is a template's file in one account and region.
type deployment struct{ file, account, region string }

// deployments loads each template wherever CloudFormation would put it, the audit stack first. The audit account has
// its own stacks, and each listed member has the member template in every region, and its relays.
func (a *Assembly) deployments() ([]*Stack, error) {
	s := a.Settings
	main, err := a.load(deployment{filepath.Join(a.Dir, s.Name+".template.json"), moto.Account, a.Region})
	if err != nil {
		return nil, err
	}
	member := cmp.Or(a.MemberTemplate, a.templateFile("member-v"+settings.TemplateVersion))
	var candidates []deployment
	for _, region := range s.AllRegions(a.Region) {
		candidates = append(candidates,
			deployment{a.templateFile("forward-" + region), moto.Account, region},
			deployment{a.templateFile("relay-" + region), moto.Account, region})
		for _, account := range s.AccountIDs() {
			if account != moto.Account {
				candidates = append(candidates,
					deployment{member, account, region},
					deployment{a.templateFile("relay-" + account + "-" + region), account, region})
			}
		}
	}
	stacks := []*Stack{main}
	for _, d := range candidates {
		stack, err := a.load(d)
		if os.IsNotExist(err) { // the settings do not call for it
			continue
		}
		if err != nil {
			return nil, err
		}
		stacks = append(stacks, stack)
	}
	return stacks, nil
}

func (a *Assembly) load(d deployment) (*Stack, error) {
	return LoadStackWith(d.file, d.account, d.region, a.Parameters[d.file])
}

// templateFile finds a template by the end of its name.
func (a *Assembly) templateFile(name string) string {
	return filepath.Join(a.Dir, a.Settings.Named(name)+".template.json")
}
