package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"holdfast/internal/core/plan"
	"holdfast/internal/input/cfn"
	"holdfast/internal/input/pulumi"
	"holdfast/internal/input/terraform"
)

// errNotAPlan is for a file that no reader knows.
var errNotAPlan = errors.New("not a plan: give the output of `terraform show -json tfplan` or of `pulumi preview " +
	"--json`, or a CloudFormation template with --against")

// planFile is one file to check.
type planFile struct {
	// name is what the report calls the plan.
	name, path string
	// inFolder means that the file was found and not asked for, so that it is passed over if it is no plan.
	inFolder bool
}

// readPlans reads every plan that some paths lead to.
func (c *checkCommand) readPlans(cmd *cobra.Command, paths []string) ([]*plan.Plan, error) {
	var plans []*plan.Plan
	paths = distinct(paths)
	for _, path := range paths {
		if cfn.IsAssembly(os.DirFS(path)) {
			found, err := c.readAssembly(cmd.Context(), path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			plans = append(plans, found...)
			continue
		}
		files, err := planFiles(path)
		if err != nil {
			return nil, err
		}
		before := len(plans)
		for _, file := range files {
			found, err := c.readPlanFile(cmd, file, len(paths) > 1 || len(files) > 1)
			if err != nil {
				return nil, err
			}
			plans = append(plans, found...)
		}
		if len(plans) == before {
			return nil, fmt.Errorf("%s: the folder has no plan as JSON. With Terragrunt, write them with "+
				"`terragrunt run --all --json-out-dir FOLDER -- plan`", path)
		}
	}
	return plans, c.templates.checkUsed()
}

func (c *checkCommand) readPlanFile(cmd *cobra.Command, file planFile, oneOfSeveral bool) ([]*plan.Plan, error) {
	var data []byte
	var err error
	if file.path == "-" {
		data, err = io.ReadAll(cmd.InOrStdin())
	} else {
		data, err = os.ReadFile(file.path)
	}
	if err != nil {
		return nil, err
	}
	plans, err := c.parsePlan(cmd, file, asUTF8(data), oneOfSeveral)
	isOtherFile := errors.Is(err, errNotAPlan) || errors.Is(err, terraform.ErrState) || errors.Is(err, pulumi.ErrState)
	switch {
	case err == nil:
		return plans, nil
	case file.inFolder && isOtherFile:
		return nil, nil
	case file.path == "-":
		return nil, fmt.Errorf("standard input: %w", err)
	default:
		return nil, fmt.Errorf("%s: %w", file.path, err)
	}
}

// parsePlan tells the tools' files apart by their content.
func (c *checkCommand) parsePlan(
	cmd *cobra.Command, file planFile, data []byte, oneOfSeveral bool,
) ([]*plan.Plan, error) {
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty: check that the command which wrote it succeeded")
	}
	p, err := terraform.Read(file.name, data, oneOfSeveral)
	if !errors.Is(err, terraform.ErrNotAPlan) {
		return []*plan.Plan{p}, err
	}
	if pulumi.IsOutput(data) {
		p, err := pulumi.Read(file.name, data)
		return []*plan.Plan{p}, err
	}
	if !cfn.MayBeTemplate(data) {
		return nil, errNotAPlan
	}
	template, err := cfn.Parse(data)
	if errors.Is(err, cfn.ErrNotTemplate) {
		return nil, errNotAPlan
	}
	if err != nil {
		return nil, err
	}
	return c.readTemplate(cmd.Context(), file, template)
}

// planFiles lists the JSON files in a folder, or else the path itself. Terragrunt calls every plan tfplan.json, so
// such a plan is named by its folder.
func planFiles(root string) ([]planFile, error) {
	if root == "-" {
		return []planFile{{name: "standard input", path: root}}, nil
	}
	info, err := os.Stat(root)
	if err != nil || !info.IsDir() {
		return []planFile{{name: filepath.ToSlash(root), path: root}}, err
	}
	var files []planFile
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", root, err)
		case entry.IsDir() && path != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(path, ".json"):
			files = append(files, planFile{strings.TrimSuffix(path, "/tfplan.json"), filepath.Join(root, path), true})
		}
		return nil
	})
	return files, err
}

// asUTF8 undoes what Windows does to a redirected output: a byte order mark, or UTF-16.
func asUTF8(data []byte) []byte {
	if len(data) == 0 || data[0] < 0xef {
		return data
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return data
	}
	return text
}
