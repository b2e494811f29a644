package report_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/cli/report"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

const (
	account  = "123456789012"
	deployer = "arn:aws:sts::123456789012:assumed-role/deploy/run-7"

	// The manifest is not indented, and its command has line breaks inside quotes.
	manifest = "---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\n" +
		"rules:\n- apiGroups: [\"\"]\n  verbs: [\"list\"]"
	patchCommand = `kubectl patch role.iam.aws.upbound.io node --type=json ` +
		`-p '[{"op":"remove",  "path":"/spec/forProvider/managedPolicyArns"}]'`
	applyCommand = "printf %s 'kind: ClusterRole\nmetadata:\n" +
		"  name: \"a-name-that-is-long-enough-to-pass-the-edge-of-a-narrow-terminal\"\n' | kubectl apply -f -"
)

func at(clock string) time.Time {
	t, err := time.Parse(time.DateTime, "2026-03-02 "+clock)
	if err != nil {
		panic(err)
	}
	return t
}

func render(t *testing.T, format string, r *finding.Report, options report.Options) string {
	t.Helper()
	var out strings.Builder
	if err := report.Write(&out, format, r, options); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func scanned(findings ...finding.Finding) *finding.Report {
	return &finding.Report{
		Schema: finding.Schema, Findings: findings, EvaluatedAt: at("10:11:00"),
		Read: finding.Read{Files: 3, Records: 12345, Duplicates: 2, Skipped: 1},
		Coverage: finding.Coverage{Accounts: []string{account}, Regions: []string{"eu-west-1", "us-east-1"},
			From: at("09:00:00"), To: at("10:10:00")},
		Notes: []string{"No audit log was read."},
	}
}

func prose(text string) finding.Step   { return finding.Step{Kind: finding.ProseStep, Text: text} }
func warning(text string) finding.Step { return finding.Step{Kind: finding.WarningStep, Text: text} }
func command(text string) finding.Step { return finding.Step{Kind: finding.CommandStep, Text: text} }

func code(language, text string) finding.Step {
	return finding.Step{Kind: finding.CodeStep, Language: language, Text: text}
}

// flap is absent three times within an hour, for 28 seconds each.
func flap() finding.Finding {
	f := finding.Finding{
		Schema: finding.Schema, ID: "f1a900000001", Revision: 1, Kind: finding.Flap, Status: finding.Open,
		Severity:   finding.High,
		Confidence: finding.Confirmed, Account: account, Tool: "crossplane", FirstSeen: at("09:10:00"),
		LastSeen: at("10:10:28"),
		Summary:  "role/node keeps losing AmazonEKS_CNI_Policy: 3 times, for 1 min 24 s in all (1 call denied).",
		Losses: []finding.Loss{{Holder: "role/node", Grant: "arn:aws:iam::aws:policy/AmazonEKS_CNI_Policy",
			State: finding.Present, Removals: 3, SecondsWithout: 84}},
		Impact: finding.Impact{Denied: 1, Actions: []string{"ec2:createnetworkinterface"}},
	}
	f.SetCause(finding.Steps{prose("One object lists the role's policies, and strips the others at each reconcile. " +
		"Check with `kubectl get role.iam.aws.upbound.io node -o yaml`.")})
	f.SetFix(finding.Steps{prose("Remove the list:"), command(patchCommand), prose("Then attach each policy on its own.")})
	for i, clock := range []string{"09:10:00", "09:40:00", "10:10:00"} {
		span := finding.Span{From: at(clock), To: at(clock).Add(28 * time.Second), RemovedBy: "crossplane as role/deploy",
			RestoredBy: "cli as user/ana"}
		f.Losses[0].Timeline = append(f.Losses[0].Timeline, span)
		f.Evidence = append(f.Evidence, finding.Evidence{Time: span.From, EventID: fmt.Sprint("detach-", i),
			EventName: "DetachRolePolicy", Actor: deployer},
			finding.Evidence{Time: span.To, EventID: fmt.Sprint("attach-", i), EventName: "AttachRolePolicy",
				Actor: "arn:aws:iam::123456789012:user/ana"})
	}
	f.Evidence = slices.Insert(f.Evidence, 3,
		finding.Evidence{Time: at("09:40:10"), EventID: "denial-0", EventName: "CreateNetworkInterface",
			Actor: "arn:aws:sts::123456789012:assumed-role/node/i-0abc", Denied: true})
	return f
}

// narrowed still lasts, and has the optional parts of a finding.
func narrowed() finding.Finding {
	f := finding.Finding{
		Schema: finding.Schema, ID: "9a2200000002", Revision: 3, Kind: finding.RevokedInUse, Status: finding.Dismissed,
		Severity:   finding.Medium,
		Confidence: finding.Possible, Account: account, AccountName: "prod", Tool: "terraform", FirstSeen: at("09:30:00"),
		LastSeen: at("09:50:00"),
		Summary:  "serviceaccount/team/reporter lost part of its rights.", Owner: "team", Remover: "platform",
		Losses: []finding.Loss{
			{Holder: "serviceaccount/team/reporter", Grant: "clusterrolebinding/reporter", State: finding.Present, Removals: 1,
				SecondsWithout: 2460,
				Command:        applyCommand, Steps: finding.Steps{warning("This cannot be undone."), command(applyCommand)},
				Timeline: []finding.Span{{From: at("09:30:00"), RemovedBy: "terraform as role/deploy"}}},
			{Holder: "serviceaccount/team/reporter", Grant: "cluster/prod", State: finding.Unknown, Removals: 1,
				Timeline: []finding.Span{{From: at("09:45:00"), Uncertain: true}}},
		},
		Evidence: []finding.Evidence{{Time: at("09:50:00"), EventID: "audit-1", EventName: "list services",
			Actor: "system:serviceaccount:team:reporter", Denied: true}},
		Cluster: fact.Cluster{Name: "prod", Region: "eu-west-1"}, Impact: finding.Impact{Denied: 40, AtLeast: true},
		MoreEvidence: 39,
		Restores: []finding.Restore{{Time: at("09:32:00"), Holder: "role/node", Grant: "inline/logs",
			Outcome: finding.Refused, Reason: "The role has no opt-in tag."}},
		Muted:     "planned migration",
		Dismissal: finding.Dismissal{Time: at("10:00:00"), By: "user/ana", Reason: "meant"},
	}
	f.SetCause(finding.Steps{prose("The role was replaced. Before:"), code("json", `{"Action": "list"}`)})
	f.SetFix(finding.Steps{prose("Apply this:"), code("yaml", manifest), prose("Then deploy again.")})
	return f
}

// sweep took one policy off n roles. The first half have it back.
func sweep(n int) finding.Finding {
	f := flap()
	f.Kind, f.Summary, f.Losses = finding.CrossStackDetach, fmt.Sprintf("%d roles lost ReadOnlyAccess.", n), nil
	for i := range n {
		name := fmt.Sprintf("service-%03d", i)
		l := finding.Loss{Holder: fact.Holder("role/" + name), Grant: "arn:aws:iam::aws:policy/ReadOnlyAccess",
			State: finding.Absent, Removals: 1,
			Timeline: []finding.Span{{From: at("09:10:00").Add(time.Duration(i) * time.Second),
				RemovedBy: "terraform as role/deploy"}}}
		if i < n/2 {
			l.State, l.Timeline[0].To = finding.Present, at("09:30:00")
		} else {
			l.Command = "aws iam attach-role-policy --role-name " + name + " --policy-arn " + string(l.Grant)
		}
		f.Losses = append(f.Losses, l)
	}
	return f
}

// dropped is a change that took a table from some roles.
func dropped(id int, roles ...string) finding.RunChange {
	c := finding.RunChange{
		ID: fmt.Sprintf("c%011d", id), Account: account, Time: at("09:20:00"), Actor: deployer, Tool: fact.Terraform,
		By: "terraform as role/deploy", Summary: fmt.Sprintf("Change-%03d took a table.", id),
		Fix:      "If this was not meant, put it back in the terraform code.",
		Gained:   []finding.Access{{Holder: "role/mailer", Grant: "arn:aws:iam::aws:policy/AmazonSESFullAccess"}},
		Evidence: []finding.Evidence{{Time: at("09:20:00"), EventID: "put-1", EventName: "PutRolePolicy", Actor: deployer}},
	}
	for _, role := range roles {
		c.Lost = append(c.Lost, finding.Access{
			Holder: fact.Holder("role/" + role), Grant: "inline/data", GrantedBy: "cli as user/ana",
			Actions: []string{"dynamodb:GetItem", "dynamodb:PutItem"}, Resources: []string{"arn:aws:dynamodb:::table/orders"},
			Given: "Bool aws:viaawsservice", OnlyIf: "IpAddress aws:sourceip", Workloads: []string{"function/" + role + "-api"},
			Command: "aws iam put-role-policy --role-name " + role,
		})
	}
	return c
}

func withChanges(r *finding.Report, changes ...finding.RunChange) *finding.Report {
	r.Changes = changes
	return r
}

// many varies the kind, severity, status and account of n findings, each on its own cycle.
func many(n int) *finding.Report {
	r := scanned()
	for i := range n {
		f := []finding.Finding{flap(), narrowed(), sweep(3)}[i%3]
		f.ID, f.Summary = fmt.Sprintf("id%010d", i), fmt.Sprintf("Incident-%03d: %s", i, f.Summary)
		f.Severity = []finding.Severity{finding.High, finding.Medium, finding.Low, finding.High}[i%4]
		f.Status = []finding.Status{finding.Open, finding.Open, finding.Resolved, finding.Open, finding.Dismissed}[i%5]
		f.Account, f.AccountName = fmt.Sprintf("1111222233%02d", i%7), ""
		r.Findings = append(r.Findings, f)
	}
	slices.SortFunc(r.Findings, finding.Worst)
	return r
}

// everywhere returns a report with the text in every string field, whatever fields are added later. Its findings
// come in each status that shows more fields, and there are enough of them, and of losses, to pass every cap.
func everywhere(text string) *finding.Report {
	var r finding.Report
	fill(reflect.ValueOf(&r).Elem(), text)
	f := r.Findings[0]
	r.Findings = slices.Repeat(r.Findings, 12)
	r.Findings[0].Losses = slices.Repeat(f.Losses, 14)
	r.Changes = slices.Repeat(r.Changes, 3)
	lost := r.Changes[0].Lost[0]
	lost.Deleted = false // which would hide the rest of its clause
	r.Changes[0].Lost = slices.Repeat([]finding.Access{lost}, 14)
	r.Changes[0].Gained = slices.Repeat(r.Changes[0].Gained, 14)
	lost.OnlyIf, lost.Steps = "", nil
	r.Changes[1].Lost = []finding.Access{lost}
	r.Findings[1].Status, r.Findings[2].Status = finding.Dismissed, finding.Withdrawn
	r.Findings[3].FixSteps = finding.Steps{warning(text), command(text), code(text, text)}
	r.Findings[5].CauseSteps, r.Findings[5].FixSteps = nil, nil // as table format 1 stored it
	r.Findings[5].Losses = []finding.Loss{{Holder: fact.Holder(text), Command: "echo '" + text + "\n'"}}
	r.Findings[4].Losses = []finding.Loss{
		{Holder: fact.Holder(text), Grant: fact.Grant("arn:aws:iam::aws:policy/" + text), Removals: 1},
	}
	return &r
}

func fill(v reflect.Value, text string) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(text)
	case reflect.Int, reflect.Int64:
		v.SetInt(2)
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), text)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), text)
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(key, text)
		fill(value, text)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() {
			v.Set(reflect.ValueOf(at("09:00:00")))
			return
		}
		for _, field := range v.Fields() {
			fill(field, text)
		}
	default:
		panic("fill does not know " + v.Type().String())
	}
}
