package cfn

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"holdfast/internal/core/fact"
)

// assemblyManifest is the manifest.json of a cloud assembly.
type assemblyManifest struct {
	Artifacts map[string]artifact `json:"artifacts"`
	Missing   []json.RawMessage   `json:"missing"`
}

type artifact struct {
	Type        string `json:"type"`
	Environment string `json:"environment"`
	Properties  struct {
		TemplateFile  string            `json:"templateFile"`
		StackName     string            `json:"stackName"`
		DirectoryName string            `json:"directoryName"`
		ExecutionRole string            `json:"cloudFormationExecutionRoleArn"`
		Parameters    map[string]string `json:"parameters"`
	} `json:"properties"`
}

// IsAssembly reports whether a folder is a cloud assembly, such as cdk.out.
func IsAssembly(folder fs.FS) bool {
	data, _ := fs.ReadFile(folder, "manifest.json")
	return parseJSON(data).get("artifacts").kind == object
}

// ReadAssembly reads the stacks of a cloud assembly and of its stages, in order of name. None has an Old side yet.
func ReadAssembly(folder fs.FS) ([]*Deployment, error) {
	all, err := newFolderReader(folder).stage(".")
	if err == nil && len(all) == 0 {
		err = errors.New("its manifest.json lists no stack: run `cdk synth`")
	}
	slices.SortFunc(all, func(a, b *Deployment) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

func (r *folderReader) stage(dir string) ([]*Deployment, error) {
	r.stages[dir] = true
	name := path.Join(dir, "manifest.json")
	data, err := fs.ReadFile(r.folder, name)
	if err != nil {
		return nil, err
	}
	var manifest assemblyManifest
	if err := json.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if len(manifest.Missing) > 0 {
		return nil, fmt.Errorf("%s: lookups are missing, so the templates hold dummy values: run `cdk synth` with "+
			"credentials, or commit cdk.context.json", name)
	}
	var all []*Deployment
	for id, a := range manifest.Artifacts {
		more, err := r.artifact(dir, id, a)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func (r *folderReader) artifact(dir, id string, a artifact) ([]*Deployment, error) {
	if a.Type == "cdk:cloud-assembly" {
		stage := a.Properties.DirectoryName
		if !fs.ValidPath(stage) || r.stages[path.Join(dir, stage)] || strings.Count(dir, "/") > MostNesting {
			return nil, fmt.Errorf("the stage %s is not in a folder of its own", id)
		}
		return r.stage(path.Join(dir, stage))
	}
	if a.Type != "aws:cloudformation:stack" {
		return nil, nil
	}
	file := path.Join(dir, a.Properties.TemplateFile)
	template, err := r.template(file)
	if errors.Is(err, ErrNotTemplate) { // CDK writes no Resources for a stack that has been emptied
		template, err = &Template{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the stack %s: %s: %w", id, file, err)
	}
	d := &Deployment{Name: id, StackName: cmp.Or(a.Properties.StackName, id), Parameters: a.Properties.Parameters}
	account, region, _ := strings.Cut(strings.TrimPrefix(a.Environment, "aws://"), "/")
	if fact.IsAccount(account) {
		d.Account = account
	}
	if region != "unknown-region" {
		d.Region = region
	}
	// The role's name may have the account and the region in it, which the plan fills in once they are known.
	if _, role, isARN := strings.Cut(a.Properties.ExecutionRole, ":role/"); isARN {
		d.Deployer = fact.NewHolder(fact.Role, path.Base(role))
	}
	d.New, err = r.withNested(template, dir)
	return []*Deployment{d}, err
}
