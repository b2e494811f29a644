package cfn

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"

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
func (t *Template) NestedIDs() []string { return t.nestedIDs }

// WithNested makes a stack of a template in a folder, and reads the nested templates that are there too. CDK gives
// their paths in its metadata, and `aws cloudformation package` takes them from a TemplateURL.
func WithNested(t *Template, folder fs.FS, dir string) (*Stack, error) {
	return newFolderReader(folder).withNested(t, dir)
}

// folderReader reads each file of a folder once, however many stacks name it.
type folderReader struct {
	folder    fs.FS
	templates map[string]*Template
	// assets has, for each folder, the path of each asset by its hash.
	assets map[string]map[string]string
	// stages has the folders that have been read as assemblies.
	stages map[string]bool
	// stacks counts those under the template that is being read.
	stacks int
}

func newFolderReader(folder fs.FS) *folderReader {
	return &folderReader{
		folder: folder, templates: map[string]*Template{}, assets: map[string]map[string]string{}, stages: map[string]bool{},
	}
}

func (r *folderReader) withNested(t *Template, dir string) (*Stack, error) {
	r.stacks = 0
	return r.stack(t, dir, 0)
}

func (r *folderReader) stack(t *Template, dir string, depth int) (*Stack, error) {
	if depth > MostNesting {
		return nil, fmt.Errorf("its stacks are nested without end, or more than %d deep", MostNesting)
	}
	s := &Stack{Template: t, Nested: map[string]*Stack{}}
	for _, id := range t.NestedIDs() {
		r.stacks++
		if r.stacks > mostStacks {
			return nil, fmt.Errorf("it has more than the limit of %d nested stacks", mostStacks)
		}
		file := path.Join(dir, r.nestedPath(dir, t.root.get("Resources", id)))
		nested, err := r.template(file)
		if _, isUnreadable := errors.AsType[*fs.PathError](err); isUnreadable {
			continue // it is not here, which matters only if it changes
		}
		if err != nil {
			return nil, fmt.Errorf("the nested template %s: %w", file, err)
		}
		s.Nested[id], err = r.stack(nested, path.Dir(file), depth+1)
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// template reads a file. The error is an *fs.PathError if the file cannot be read at all.
func (r *folderReader) template(file string) (*Template, error) {
	if t := r.templates[file]; t != nil {
		return t, nil
	}
	data, err := fs.ReadFile(r.folder, file)
	if err != nil {
		return nil, err
	}
	r.templates[file], err = Parse(data)
	return r.templates[file], err
}

// nestedPath says where a nested stack's template is. An app that was synthesized without asset metadata has it only
// in the assembly's lists of assets, under its hash.
func (r *folderReader) nestedPath(dir string, resource node) string {
	url := resource.get("Properties", "TemplateURL")
	if file := cmp.Or(resource.get("Metadata", "aws:asset:path").value, url.value); file != "" {
		return file
	}
	if r.assets[dir] == nil {
		r.assets[dir] = r.readAssets(dir)
	}
	return r.assets[dir][contentHash.FindString(url.json())]
}

func (r *folderReader) readAssets(dir string) map[string]string {
	paths := map[string]string{}
	lists, _ := fs.Glob(r.folder, path.Join(dir, "*.assets.json")) // a bad pattern only finds nothing
	for _, name := range lists {
		data, _ := fs.ReadFile(r.folder, name)
		for hash, asset := range parseJSON(data).get("files").fields {
			paths[hash] = cmp.Or(paths[hash], asset.get("source", "path").value)
		}
	}
	return paths
}
