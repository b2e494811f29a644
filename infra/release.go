package infra

// A release is the app's stacks for people who have no CDK. Its folder holds:
//
//	cloudformation/  each stack's template
//	functions/       their code, each archive named after its content, so that new code changes the templates
//	release.json     what the Terraform module must know of the settings
//
// It differs from `cdk deploy` in three ways. The code comes from a bucket that a parameter names. The audit account
// and its home region are not known. And the common settings that the file leaves out are parameters: see choices.go.

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aws/aws-cdk-go/awscdk/v2"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
)

func (b *builder) isRelease() bool { return b.Release != "" }

// releaseRegion is the one region that a release always collects from, which is IAM's. The partition is that of the
// first region that the settings name, or else the commercial one.
func releaseRegion(s *settings.Settings) string {
	named := slices.Clone(s.Regions)
	for _, cluster := range s.Clusters {
		named = append(named, cluster.Region)
	}
	key, _ := fact.ParseARN(s.KMSKey)
	return fact.IAMRegion(cmp.Or(append(named, key.Region)...))
}

const bucketParameter = "Bucket"

// codePrefix starts the key of each archive in the bucket.
func (b *builder) codePrefix() string { return b.s.Name + "/" }

// givenBucketSynthesizer has a stack read its code from the bucket in bucketParameter, and name no bootstrap role.
// CDK takes no token for the bucket, but it writes a name that has ${...} in it as an Fn::Sub, which reads parameters.
func (b *builder) givenBucketSynthesizer() awscdk.IStackSynthesizer {
	return awscdk.NewCliCredentialsStackSynthesizer(&awscdk.CliCredentialsStackSynthesizerProps{
		FileAssetsBucketName: new("${" + bucketParameter + "}"),
		BucketPrefix:         new(b.codePrefix()),
	})
}

func (b *builder) askForBucket(stack awscdk.Stack) {
	askFor(stack, bucketParameter, `[a-z0-9.-]{3,63}`, "",
		"A bucket in this region that has the files of the release's functions folder under "+b.codePrefix())
}

// writeRelease fills the release's folder from the cloud assembly.
func (b *builder) writeRelease() error {
	for _, folder := range []string{"cloudformation", "functions"} {
		if err := os.MkdirAll(filepath.Join(b.Release, folder), 0o755); err != nil {
			return err
		}
	}
	files, err := os.ReadDir(b.Out)
	if err != nil {
		return err
	}
	for _, file := range files {
		switch name := file.Name(); {
		case strings.HasSuffix(name, templateSuffix):
			b.fail(b.releaseTemplate(name))
		case strings.HasSuffix(name, ".assets.json"):
			b.fail(b.releaseCode(name))
		}
	}
	b.fail(b.writeManifest())
	return b.err
}

func (b *builder) releaseTemplate(name string) error {
	text, err := os.ReadFile(filepath.Join(b.Out, name))
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.Release, "cloudformation", name), text, 0o644)
}

// asset is a file that `cdk deploy` would upload, as a stack's asset manifest describes it.
type asset struct {
	Source struct {
		Path      string
		Packaging string // "zip" for a folder that is still to be zipped
	}
	Destinations map[string]struct{ ObjectKey string }
}

// releaseCode writes the archives that one stack's asset manifest lists.
func (b *builder) releaseCode(manifestName string) error {
	text, err := os.ReadFile(filepath.Join(b.Out, manifestName))
	if err != nil {
		return err
	}
	var manifest struct{ Files map[string]asset }
	if err := json.Unmarshal(text, &manifest); err != nil {
		return fmt.Errorf("%s: %w", manifestName, err)
	}
	for _, a := range manifest.Files {
		if strings.HasSuffix(a.Source.Path, templateSuffix) { // CDK lists the stack's own template too
			continue
		}
		archive, err := b.archiveOf(a)
		if err != nil {
			return err
		}
		for _, destination := range a.Destinations {
			name := strings.TrimPrefix(destination.ObjectKey, b.codePrefix())
			if err := os.WriteFile(filepath.Join(b.Release, "functions", name), archive, 0o644); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) archiveOf(a asset) ([]byte, error) {
	path := filepath.Join(b.Out, a.Source.Path)
	if a.Source.Packaging == "zip" {
		return zipFolder(path)
	}
	return os.ReadFile(path)
}

// writeManifest writes release.json, from which the Terraform module knows which stacks to make.
func (b *builder) writeManifest() error {
	manifest := struct {
		Name       string `json:"name"`
		CodePrefix string `json:"code_prefix"`
		// Regions are always collected from, and RelayRegions are those of them that have clusters.
		Regions      []string `json:"regions"`
		RelayRegions []string `json:"relay_regions"`
	}{Name: b.s.Name, CodePrefix: b.codePrefix(), Regions: b.regions(), RelayRegions: []string{}}
	for _, region := range b.regions() {
		isThere := func(c settings.Cluster) bool { return c.Region == region }
		if slices.ContainsFunc(b.s.Clusters, isThere) {
			manifest.RelayRegions = append(manifest.RelayRegions, region)
		}
	}
	text, err := json.MarshalIndent(manifest, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(b.Release, "release.json"), append(text, '\n'), 0o644)
}
