package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"holdfast/internal/aws/iamapi"
	"holdfast/internal/aws/templates"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/plan"
	"holdfast/internal/core/policy"
	"holdfast/internal/input/cfn"
)

// templateInput is the flags that `holdfast check` has for CloudFormation, and what it has read with them.
type templateInput struct {
	against            string
	stacks, parameters []string
	apps               []templateApp
}

// templateApp is the stacks of one template or cloud assembly, and their plans in the same order.
type templateApp struct {
	deployments []*cfn.Deployment
	plans       []*plan.Plan
}

// parallelStacks is how many deployed stacks are read at once.
const parallelStacks = 4

func (t *templateInput) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&t.against, "against", "", "the `path` of the deployed template, or of the cdk.out that was deployed")
	flags.StringSliceVar(&t.stacks, "stack", nil,
		"the deployed stack's `name`, for a template; for a cdk.out, check only these, which may have wildcards")
	flags.StringArrayVar(&t.parameters, "parameter", nil, "a template's parameter, as `[STACK:]NAME=VALUE`")
}

// checkUsed refuses flags that no template was given for.
func (t *templateInput) checkUsed() error {
	if len(t.apps) == 0 && (t.against != "" || len(t.stacks) > 0 || len(t.parameters) > 0) {
		return errors.New("--against, --stack and --parameter go with a CloudFormation template or a cdk.out")
	}
	return nil
}

// readTemplate compares one template with the file that --against names, or with the stack that --stack does.
func (c *checkCommand) readTemplate(ctx context.Context, file planFile, template *cfn.Template) ([]*plan.Plan, error) {
	t := &c.templates
	switch {
	case len(t.apps) > 0:
		return nil, errors.New("give one template at a time, or a cdk.out")
	case len(t.stacks) > 1:
		return nil, errors.New("a template is one stack, and --stack names several")
	case t.against == "" && len(t.stacks) == 0:
		return nil, errors.New("a template shows no change by itself: give the deployed template with --against FILE, " +
			"or the stack to fetch it from with --stack NAME")
	}
	d := &cfn.Deployment{Name: file.name, StackName: strings.Join(t.stacks, "")}
	var err error
	d.New, err = cfn.WithNested(template, os.DirFS(filepath.Dir(file.path)), ".")
	if err == nil && t.against != "" {
		d.Old, err = t.readAgainst(file.path)
	}
	if err != nil {
		return nil, err
	}
	return c.planApp(ctx, []*cfn.Deployment{d})
}

// readAgainst reads the deployed template. Nested templates that lie beside both would be the same files on both
// sides, so there they are taken for the new ones alone.
func (t *templateInput) readAgainst(newPath string) (*cfn.Stack, error) {
	path := t.against
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, filepath.Base(newPath))
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--against: %w", err)
	}
	template, err := cfn.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("--against %s: %w", path, err)
	}
	if isSameFile(filepath.Dir(path), filepath.Dir(newPath)) {
		return &cfn.Stack{Template: template}, nil
	}
	return cfn.WithNested(template, os.DirFS(filepath.Dir(path)), ".")
}

func isSameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, otherErr := os.Stat(b)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

// readAssembly compares a cdk.out with the one that --against names, or with the deployed stacks.
func (c *checkCommand) readAssembly(ctx context.Context, path string) ([]*plan.Plan, error) {
	t := &c.templates
	all, err := cfn.ReadAssembly(os.DirFS(path))
	if err != nil {
		return nil, err
	}
	chosen, err := t.choose(all)
	if err != nil {
		return nil, err
	}
	if t.against == "" {
		return c.planApp(ctx, chosen)
	}
	if !cfn.IsAssembly(os.DirFS(t.against)) {
		return nil, fmt.Errorf("--against %s is not a cdk.out: to compare with one template, name the new template",
			t.against)
	}
	deployed, err := cfn.ReadAssembly(os.DirFS(t.against))
	if err != nil {
		return nil, fmt.Errorf("--against %s: %w", t.against, err)
	}
	for _, d := range chosen {
		i := slices.IndexFunc(deployed, func(old *cfn.Deployment) bool {
			return old.StackName == d.StackName && old.Account == d.Account && old.Region == d.Region
		})
		if i >= 0 {
			d.Old = deployed[i].New
		}
	}
	return c.planApp(ctx, chosen)
}

// choose keeps the stacks that --stack names, or all of them.
func (t *templateInput) choose(all []*cfn.Deployment) ([]*cfn.Deployment, error) {
	if len(t.stacks) == 0 {
		return all, nil
	}
	var names []string
	isChosen := map[*cfn.Deployment]bool{}
	for _, d := range all {
		names = append(names, d.StackName)
	}
	for _, pattern := range t.stacks {
		matches := false
		for _, d := range all {
			if policy.Match(pattern, d.Name) || policy.Match(pattern, d.StackName) {
				isChosen[d], matches = true, true
			}
		}
		if !matches {
			return nil, fmt.Errorf("--stack %s is none of its stacks, which are %s", pattern, finding.List(names, 10))
		}
	}
	return slices.DeleteFunc(all, func(d *cfn.Deployment) bool { return !isChosen[d] }), nil
}

// planApp says where the stacks are, fetches what is deployed unless --against has given it, and compares.
func (c *checkCommand) planApp(ctx context.Context, deployments []*cfn.Deployment) ([]*plan.Plan, error) {
	t := &c.templates
	for _, d := range deployments {
		d.Account, d.Region = cmp.Or(d.Account, sole(c.input.accounts)), cmp.Or(d.Region, sole(c.input.regions))
	}
	if err := t.giveParameters(deployments); err != nil {
		return nil, err
	}
	if t.against == "" {
		if err := c.fetchDeployed(ctx, deployments); err != nil {
			return nil, fmt.Errorf("%w\nWithout credentials, give what is deployed with --against", err)
		}
	}
	plans, err := cfn.Plans(deployments)
	t.apps = append(t.apps, templateApp{deployments, plans})
	return plans, err
}

// sole is the one item of a list, or empty.
func sole(items []string) string {
	items = distinct(items)
	if len(items) == 1 {
		return items[0]
	}
	return ""
}

// giveParameters never repeats a value in an error, since it may be a secret.
func (t *templateInput) giveParameters(deployments []*cfn.Deployment) error {
	for _, given := range t.parameters {
		name, value, hasValue := strings.Cut(given, "=")
		if !hasValue {
			return errors.New("--parameter: give NAME=VALUE")
		}
		stack, bare, hasStack := strings.Cut(name, ":")
		if !hasStack {
			stack, bare = "", name
		}
		isTaken := false
		for _, d := range deployments {
			if stack == "" || stack == d.Name || stack == d.StackName {
				isTaken = d.SetParameter(bare, value) || isTaken
			}
		}
		if !isTaken {
			return fmt.Errorf("--parameter: no template has the parameter %s", name)
		}
	}
	return nil
}

// fetchDeployed reads the stacks of the caller's own account. One in another account is left Unread, and is reported
// as not checked.
func (c *checkCommand) fetchDeployed(ctx context.Context, deployments []*cfn.Deployment) error {
	cfg, err := loadAWS(ctx, c.input.profile, sole(c.input.regions))
	if err != nil {
		return err
	}
	caller := cfg.Copy()
	caller.Region = cmp.Or(deployments[0].Region, cfg.Region) // it decides the partition
	account, err := iamapi.New(caller, readAttempts).Account(ctx)
	if err != nil {
		return fmt.Errorf("find the deployed stacks: %w", err)
	}
	isOwn := func(d *cfn.Deployment) bool { return d.Account == "" || d.Account == account }
	if !slices.ContainsFunc(deployments, isOwn) {
		return fmt.Errorf("the credentials are for account %s, and %s is in %s: choose others with --profile",
			account, deployments[0].Name, deployments[0].Account)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelStacks)
	for _, d := range deployments {
		if !isOwn(d) {
			d.Unread = "is in account " + d.Account + ", and the credentials are for " + account +
				": check it with --stack and another --profile"
			continue
		}
		d.Account, d.Region = account, cmp.Or(d.Region, cfg.Region)
		group.Go(func() error {
			if err := templates.Fetch(ctx, cfg, d); err != nil {
				return fmt.Errorf("read the stack %s in %s, which needs cloudformation:DescribeStacks, GetTemplate and "+
					"ListStackResources: %w", d.StackName, d.Region, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// place compares again the templates whose account or region only the other sources have shown. An ARN with a symbol
// in it would match nothing in a snapshot or a log.
func (t *templateInput) place(s *checkSources) error {
	account := sole(s.logs.Coverage.Accounts)
	if len(s.Snapshot) > 0 {
		account = s.Snapshot[0].Account
	}
	// IAM's region is in every log, wherever the stack is.
	isIAMs := func(region string) bool { return region == fact.IAMRegion(region) }
	regions := s.logs.Coverage.Regions
	region := cmp.Or(sole(regions), sole(slices.DeleteFunc(slices.Clone(regions), isIAMs)))
	for _, app := range t.apps {
		moved := false
		for _, d := range app.deployments {
			moved = moved || d.Account == "" && account != "" || d.Region == "" && region != ""
			if d.Region == "" && region != "" {
				s.note("%s is taken to be in %s, as the logs are. If it is not, give --region.", d.Name, region)
			} else if d.Region == "" && s.UseKnown {
				s.note("The region of %s is not known, so use of its own resources may be missed: give --region.", d.Name)
			}
			d.Account, d.Region = cmp.Or(d.Account, account), cmp.Or(d.Region, region)
		}
		if !moved {
			continue
		}
		if err := app.compareAgain(); err != nil {
			return err
		}
	}
	return nil
}

// compareAgain writes over the app's plans, which the check already holds.
func (app templateApp) compareAgain() error {
	plans, err := cfn.Plans(app.deployments)
	if err != nil {
		return fmt.Errorf("%s: %w", app.deployments[0].Name, err)
	}
	for i, p := range plans {
		*app.plans[i] = *p
	}
	return nil
}
