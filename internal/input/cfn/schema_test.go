package cfn_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/core/plan"
	"holdfast/internal/core/service"
	"holdfast/internal/input/cfn"
	"holdfast/test/emulator/moto"
)

// typeSchema is what testdata/schemas.py says of one type. A path's keys are joined by dots.
type typeSchema struct {
	// Names and Required are properties of the top level.
	Names, Required []string
	// Leaves are the paths that can be given a free text or a free object.
	Leaves               []string
	Replaces, MayReplace []string
}

// The tests cast a wider net than the rule does, and these say what in it has nothing to do with who may call what.
// A new release of cfn-lint may add to what they must say.
var (
	mayBePolicy = regexp.MustCompile(`(Polic(y|ies)(Document|Text|Template|Arns?)?|Permissions?|Principals|Boundary)$`)
	mayBeGrant  = regexp.MustCompile(`::.*(Polic|Permission|Grant|Principal)[^:]*$`)

	otherProperty = regexp.MustCompile(`(Termination|Scheduling|Lifecycle|DataProtection|FieldIndex|Firewall|` +
		`Resiliency|Delivery|Filter|Redrive|RedriveAllow|Replay|Archive|Routing|Browser|Ssl|TLSSecurity)Polic\w*$`)
	otherType = regexp.MustCompile(`(Scaling|Scheduling|Reasoning|Lifecycle|Metering|Firewall|Resiliency|Traffic)` +
		`Policy|^AWS::(CloudFront|FMS)::\w*Policy$`)
	// ownsItsPolicy matches the types that must have a policy, which goes when they do.
	ownsItsPolicy = regexp.MustCompile(`::(SubscriptionTarget|Capability|ReplicaKey|ApprovalTeam|Firewall)$`)
)

// TestSchemas holds the package to CloudFormation's own schemas, as cfn-lint ships them.
func TestSchemas(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs cfn-lint")
	}
	python, err := moto.Tool(t.Context(), "cfn-lint")
	if err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), python, "testdata/schemas.py")
	cmd.Stderr = os.Stderr
	text, err := cmd.Output()
	var all map[string]typeSchema
	if err != nil || json.Unmarshal(text, &all) != nil || len(all) < 1000 {
		t.Fatalf("%d schemas were read: %v", len(all), err)
	}
	for name, test := range map[string]func(*testing.T, string, typeSchema){
		"properties": noPolicyChangesInSilence, "types": noGrantGoesInSilence, "replacements": replacementsAreKnown,
	} {
		t.Run(name, func(t *testing.T) {
			for typeName, schema := range all {
				test(t, typeName, schema)
			}
		})
	}
}

// setting is a resource that has a value at a path.
func setting(typeName, path, value string) []string {
	keys := strings.Split(path, ".")
	return lines(resource("X", typeName, strings.Join(keys, ": {")+": "+value+strings.Repeat("}", len(keys)-1)))
}

func isSafe(t *testing.T, old, next []string) bool {
	return judge(change{old: old, next: next}.deployment(t)).Safe
}

// isRead reports whether a change shows in what its resource stands for.
func isRead(t *testing.T, old, next []string) bool {
	r := resourceOf(t, old, next)
	return r.Before != nil && !reflect.DeepEqual(r.Before, r.After)
}

func resourceOf(t *testing.T, old, next []string) *plan.Resource {
	resources := plansOf(change{old: old, next: next}.deployment(t))[0].Resources
	return resources[slices.IndexFunc(resources, func(r *plan.Resource) bool { return r.Address == "X" })]
}

// holdersFor gives a describer something to put a policy on.
func holdersFor(typeName string) string {
	const principals = "Roles: [r], RoleName: r, UserName: u, GroupName: g, "
	for _, s := range service.All() {
		for _, row := range s.CloudFormation {
			if row.Type == typeName && !row.Is && row.Name != "" {
				return principals + string(row.Name) + ": n, "
			}
		}
	}
	return principals
}

// noPolicyChangesInSilence uses texts that are not in IAM's language, as when they come from a parameter, so that only
// the property's name can tell.
func noPolicyChangesInSilence(t *testing.T, typeName string, schema typeSchema) {
	holders := holdersFor(typeName)
	for _, path := range schema.Leaves {
		if !mayBePolicy.MatchString(path) {
			continue
		}
		old, next := setting(typeName, holders+path, "'two words'"), setting(typeName, holders+path, "'other words'")
		isOther := otherProperty.MatchString(path) || otherType.MatchString(typeName)
		if !isOther && isSafe(t, old, next) && !isRead(t, old, next) {
			t.Errorf("%s %s changes in silence", typeName, path)
		}
		if !isSafe(t, old, old) && typeName != "AWS::CloudFormation::Stack" {
			t.Errorf("%s %s is in doubt though it stays", typeName, path)
		}
		isPartOfAResource := !mayBeGrant.MatchString(typeName) && !strings.HasPrefix(typeName, "AWS::LakeFormation::")
		if isPartOfAResource && !isSafe(t, nil, next) {
			t.Errorf("a new %s is in doubt for its own %s", typeName, path)
		}
	}
}

func noGrantGoesInSilence(t *testing.T, typeName string, schema typeSchema) {
	isGrant := mayBeGrant.MatchString(typeName) || slices.ContainsFunc(schema.Required, mayBePolicy.MatchString)
	if !isGrant || cfn.IsKnown(typeName) || otherType.MatchString(typeName) || ownsItsPolicy.MatchString(typeName) {
		return
	}
	bare := lines(resource("X", typeName, ""))
	if isSafe(t, bare, nil) {
		t.Errorf("%s is deleted in silence", typeName)
	}
	mayOverwrite := strings.HasSuffix(typeName, "Policy") && typeName != "AWS::IoT::Policy"
	if mayOverwrite && isSafe(t, nil, bare) {
		t.Errorf("%s is written in silence", typeName)
	}
}

func replacementsAreKnown(t *testing.T, typeName string, schema typeSchema) {
	isRevised := typeName == "AWS::ECS::TaskDefinition" // whose replacement is taken for an update of its family
	if !cfn.IsKnown(typeName) || isRevised {
		return
	}
	for _, path := range slices.Concat(schema.Names, schema.Replaces) {
		old, next := setting(typeName, path, "a"), setting(typeName, path, "b")
		isReplaced := resourceOf(t, old, next).Action.Replaces()
		switch {
		case slices.Contains(schema.MayReplace, path):
			if !isReplaced && isSafe(t, old, next) {
				t.Errorf("%s may be replaced for its %s, in silence", typeName, path)
			}
		case path == "Id" && typeName == "AWS::Lambda::Permission": // it cannot be set
		case isReplaced != slices.Contains(schema.Replaces, path):
			t.Errorf("%s is replaced for its %s: %t, against the schema", typeName, path, isReplaced)
		}
	}
}
