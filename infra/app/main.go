// The CDK app. `cdk deploy` and scripts/dist run it from the root of the checkout.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/aws/jsii-runtime-go"

	"holdfast/infra"
	"holdfast/infra/bootstraps"
	"holdfast/internal/input/settingsfile"
)

func main() {
	prebuilt := flag.String("binaries", "",
		"take the functions from this folder, for a local run, and do not build them for Lambda")
	release := flag.String("release", "", "write plain templates and the functions' archives to this folder")
	flag.Parse()
	if err := run(*prebuilt, *release); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(binaries, release string) error {
	s, err := settingsfile.Load("")
	if err != nil {
		return err
	}
	// A release gets its audience from parameters, and its template refuses a stack that has none.
	if release == "" {
		if err := requireAudience(s); err != nil {
			return err
		}
	}
	if binaries == "" {
		binaries = filepath.Join("bin", "linux-arm64")
		err := bootstraps.Build(context.Background(), ".", binaries, "linux", "arm64", bootstraps.Functions)
		if err != nil {
			return err
		}
	}
	defer jsii.Close()
	return infra.Synthesize(infra.Options{
		Settings: s,
		Account:  os.Getenv("CDK_DEFAULT_ACCOUNT"),
		Region:   os.Getenv("CDK_DEFAULT_REGION"),
		Binaries: binaries,
		Out:      os.Getenv("CDK_OUTDIR"),
		Release:  release,
	})
}
