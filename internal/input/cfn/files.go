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

// Stack is one side of a deployment: what is deployed, or what is about to be.
type Stack struct {
	Template *Template
	// Nested holds the nested stacks that could be read, by their logical ids.
	Nested map[string]*Stack
	// Parameters and PhysicalIDs are known only for a deployed stack that CloudFormation was asked about.
	Parameters, PhysicalIDs map[string]string
}

// Deployment is one stack's update.
type Deployment struct {
	// Name is what the report calls it, and StackName its name in CloudFormation, if that is known.
	Name, StackName string
	// Any of these may be empty. The region decides the partition, which is otherwise aws.
	Account, Region string
	Deployer        fact.Holder
	// Old is nil for a stack that does not exist yet.
	Old, New *Stack
	// Parameters are the values that the deployment will be given.
	Parameters map[string]string
	// Unread says why the deployed stack could not be read, as a phrase. Nothing is then compared.
	Unread string
}

// SetParameter gives a parameter its value, and reports whether the new template has such a one.
func (d *Deployment) SetParameter(name, value string) bool {
	if d.New.Template.root.get("Parameters", name).kind == absent {
		return false
	}
	if d.Parameters == nil {
		d.Parameters = map[string]string{}
	}
	d.Parameters[name] = value
	return true
}

const (
	nestedType = "AWS::CloudFormation::Stack"
	// MostNesting is deeper than any real stack, and ends a template that names itself.
	MostNesting = 10
	// mostStacks bounds the nested stacks of one template. One operation can touch 2,500 resources.
	mostStacks = 2500
)

// NestedIDs lists the logical ids of the template's nested stacks.
func (t *Template) NestedIDs() []string {
	resources := t.root.get("Resources")
	isOther := func(id string) bool { return resources.get(id, "Type").value != nestedType }
	return slices.DeleteFunc(resources.keys(), isOther)
}

// WithNested makes a stack of a template in a folder, and reads the nested templates that are there too. CDK gives
// their paths in its metadata, and `aws cloudformation package` takes them from a TemplateURL.
func WithNested(t *Template, folder fs.FS, dir string) (*Stack, error) {
	r := nestedReader{folder: folder}
	return r.read(t, dir, 0)
}

type nestedReader struct {
	folder fs.FS
	stacks int
}

func (r *nestedReader) read(t *Template, dir string, depth int) (*Stack, error) {
	r.stacks++
	if depth > MostNesting || r.stacks > mostStacks {
		return nil, errors.New("its stacks are nested without end")
	}
	s := &Stack{Template: t, Nested: map[string]*Stack{}}
	for _, id := range t.NestedIDs() {
		resource := t.root.get("Resources", id)
		file := cmp.Or(resource.get("Metadata", "aws:asset:path").value, resource.get("Properties", "TemplateURL").value,
			r.assetPath(dir, resource))
		file = path.Join(dir, file)
		data, err := fs.ReadFile(r.folder, file)
		if err != nil {
			continue // it is not here, which matters only if it changes
		}
		nested, err := Parse(data)
		if err != nil {
			return nil, fmt.Errorf("the nested template %s: %w", file, err)
		}
		s.Nested[id], err = r.read(nested, path.Dir(file), depth+1)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// assetPath finds a nested template by its hash in the assembly's lists of assets, for an app that was synthesized
// without asset metadata.
func (r *nestedReader) assetPath(dir string, resource node) string {
	hash := contentHash.FindString(resource.get("Properties", "TemplateURL").json())
	lists, _ := fs.Glob(r.folder, path.Join(dir, "*.assets.json")) // a bad pattern only finds nothing
	for _, name := range lists {
		data, _ := fs.ReadFile(r.folder, name)
		if file := parseJSON(data).get("files", hash, "source", "path").value; file != "" {
			return file
		}
	}
	return ""
}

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
	all, err := readStage(folder, ".")
	if err == nil && len(all) == 0 {
		err = errors.New("its manifest.json lists no stack: run `cdk synth`")
	}
	slices.SortFunc(all, func(a, b *Deployment) int { return strings.Compare(a.Name, b.Name) })
	return all, err
}

func readStage(folder fs.FS, dir string) ([]*Deployment, error) {
	name := path.Join(dir, "manifest.json")
	data, err := fs.ReadFile(folder, name)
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
		more, err := readArtifact(folder, dir, id, a)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	return all, nil
}

func readArtifact(folder fs.FS, dir, id string, a artifact) ([]*Deployment, error) {
	if a.Type == "cdk:cloud-assembly" {
		stage := a.Properties.DirectoryName
		if !fs.ValidPath(stage) || stage == "." || strings.Count(dir, "/") > MostNesting {
			return nil, fmt.Errorf("the stage %s is not in a folder of its own", id)
		}
		return readStage(folder, path.Join(dir, stage))
	}
	if a.Type != "aws:cloudformation:stack" {
		return nil, nil
	}
	file := path.Join(dir, a.Properties.TemplateFile)
	data, err := fs.ReadFile(folder, file)
	if err != nil {
		return nil, fmt.Errorf("the stack %s: %w", id, err)
	}
	template, err := Parse(data)
	if errors.Is(err, ErrNotTemplate) { // CDK writes no Resources for a stack that has been emptied
		template, err = &Template{}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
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
	d.New, err = WithNested(template, folder, dir)
	return []*Deployment{d}, err
}
