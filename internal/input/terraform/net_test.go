package terraform_test

import (
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/plan"
	"holdfast/internal/core/predict"
)

// netOf spells a report's verdict and its losses.
func netOf(r *plan.Report) string {
	parts := []string{string(r.Verdict)}
	for _, row := range r.Lost() {
		parts = append(parts, row.Loses())
	}
	return strings.Join(parts, "; ")
}

type netStory struct {
	changes []change
	uses    []plan.Use
	want    string
}

func tellNet(t *testing.T, stories map[string]netStory) {
	t.Helper()
	for name, s := range stories {
		r := check(t, predict.Input{}, predict.Judgement{Uses: s.uses}, planOf(s.changes...))
		if got := netOf(r); got != s.want {
			t.Errorf("%s:\ngot  %s\nwant %s\n%s", name, got, s.want, digest(r))
		}
	}
}

func onAPI(name string, statements ...string) values {
	return values{"role": "api", "name": name, "policy": document(statements...)}
}

func runsAs(role string) values {
	const arn = "arn:aws:lambda:eu-west-1:123456789012:function:f"
	return values{"function_name": "f", "arn": arn, "role": iam + "role/" + role}
}

var usedLately = []plan.Use{{Account: "123456789012", Holder: "role/api", Last: time.Now()}}

func TestTheVerdictRestsOnTheNetChange(t *testing.T) {
	const (
		own     = "aws_iam_role_policy.i"
		onQueue = "aws_sqs_queue_policy.p"
		url     = "https://sqs.eu-west-1.amazonaws.com/123456789012/q"
		noHTTP  = `{"Effect":"Deny","Principal":"*","Action":"sqs:*","Resource":"*",` +
			`"Condition":{"Bool":{"aws:SecureTransport":"false"}}}`
	)
	reads, sends := onAPI("i", allow("s3:GetObject")), admit("Service", "sns.amazonaws.com", "sqs:SendMessage")
	queue := values{"queue_url": url, "policy": document(sends)}
	api, web := keep("aws_iam_role.api", role("api")), keep("aws_iam_role.web", role("web"))
	shared := values{"name": "p", "arn": iam + "policy/p", "policy": document(allow("s3:*")), "attachment_count": 1}
	deny := create("aws_iam_role_policy.d", onAPI("d", `{"Effect":"Deny","Action":"s3:Put*","Resource":"*"}`))
	tellNet(t, map[string]netStory{
		"a wildcard in another policy covers it": {want: "safe", changes: []change{
			api, remove(own, reads), create("aws_iam_role_policy.all", onAPI("all", allow("s3:*"))),
		}},
		"an unread policy is swapped": {want: "takes-access-away; role/api may lose ReadOnlyAccess", changes: []change{
			replace(attachment+".a", attached("api", readOnly), values{"policy_arn": readOnly + "2"}),
		}},
		"a Deny may cut what was not read": {want: "takes-access-away; role/api may lose s3:Put*", changes: []change{deny}},
		"a Deny of plain HTTP": {want: "safe", changes: []change{
			update(onQueue, queue, values{"policy": document(sends, noHTTP)}),
		}},
		"a queue's policy goes": {
			want:    "takes-access-away; sns.amazonaws.com loses sqs:SendMessage on arn:aws:sqs:*:*:q",
			changes: []change{remove(onQueue, queue)},
		},
		"a function moves to a role with less": {want: "takes-access-away; function/f loses s3:GetObject", changes: []change{
			api, web, keep(own, reads), update("aws_lambda_function.f", runsAs("api"), runsAs("web")),
		}},
		"a function moves to a role with more": {want: "safe", changes: []change{
			api, web, keep(own, reads), update("aws_lambda_function.f", runsAs("web"), runsAs("api")),
		}},
		"a policy that is held elsewhere": {want: "takes-access-away; whoever holds p loses s3:*", changes: []change{
			update("aws_iam_policy.p", shared, values{"policy": document(allow("sqs:*"))}),
		}},
		"its text is not known": {want: "not-sure", changes: []change{
			update("aws_iam_policy.p", shared, values{"policy": "?"}),
		}},
		"a policy that nobody holds": {want: "safe", changes: []change{
			update("aws_iam_policy.p", shared.with(values{"attachment_count": 0}), values{"policy": document(allow("sqs:*"))}),
		}},
	})
}

func TestADeletedRoleIsAFindingWhileSomethingNeedsIt(t *testing.T) {
	const deleted, function = "role/api will be deleted", "aws_lambda_function.f"
	gone := remove("aws_iam_role.api", role("api"))
	renamed := replace("aws_iam_role.api", role("api"), remade.with(values{"name": "api2"}))
	trusts := role("web").with(values{"assume_role_policy": document(admit("AWS", iam+"role/api", "sts:AssumeRole"))})
	tellNet(t, map[string]netStory{
		"nothing needs it":  {want: "takes-access-away; " + deleted, changes: []change{gone}},
		"it is used":        {want: "not-safe; " + deleted, changes: []change{gone}, uses: usedLately},
		"it is trusted":     {want: "not-safe; " + deleted, changes: []change{gone, keep("aws_iam_role.web", trusts)}},
		"a function has it": {want: "not-safe; " + deleted, changes: []change{gone, keep(function, runsAs("api"))}},
		"its function goes too": {
			want: "takes-access-away; " + deleted, changes: []change{gone, remove(function, runsAs("api"))}, uses: usedLately,
		},
		"its own list may have attached that": {
			want: "takes-access-away; " + deleted, changes: []change{remove("aws_iam_role.api", role("api", readOnly))},
		},
		"a refresh found another's policy": {want: "not-safe; " + deleted, changes: []change{
			remove("aws_iam_role.api", role("api", readOnly)).drifted(values{"managed_policy_arns": []any{}}),
		}},
		"a group's members are not known": {
			want:    "takes-access-away; group/g will be deleted",
			changes: []change{remove("aws_iam_group.g", values{"name": "g"})},
		},
		"it gets a new name":         {want: "safe", changes: []change{renamed}},
		"and a new address":          {want: "safe", changes: []change{gone, create("aws_iam_role.new", renamed.after)}},
		"a new name while it's used": {want: "not-safe", changes: []change{renamed}, uses: usedLately},
		"its function follows it": {
			want: "safe", changes: []change{renamed, update(function, runsAs("api"), runsAs("api2"))}, uses: usedLately,
		},
	})
}

func TestATrustPolicyIsAFindingIfNoneOfItsCallersMatches(t *testing.T) {
	token := func(operator, subject string) string {
		return `{"Effect":"Allow","Principal":{"Federated":"` + iam + `oidc-provider/ci"},` +
			`"Action":"sts:AssumeRoleWithWebIdentity","Condition":{"` + operator + `":{"ci:sub":"` + subject + `"}}}`
	}
	named := func(kind, principal string) string { return admit(kind, principal, "sts:AssumeRole") }
	for _, c := range []struct {
		before, after string
		want          plan.Rating
	}{
		{token("StringLike", "repo:a:*"), token("StringEquals", "repo:a:*"), plan.NotSafe},
		{token("StringLike", "repo:a:*"), token("StringLike", "repo:b:*"), plan.NotSafe},
		{token("StringLike", "repo:a:*"), token("StringEquals", "repo:a:main"), plan.TakesAccessAway},
		{token("StringLike", "repo:a:*"), token("StringLike", "repo:*:main"), plan.TakesAccessAway},
		{token("StringLike", "repo:a:*"), token("StringLike", "repo:*"), plan.Safe},
		{named("Service", "ec2.amazonaws.com"), named("Service", "lambda.amazonaws.com"), plan.NotSafe},
		{named("AWS", iam+"root"), named("AWS", iam+"role/ci"), plan.TakesAccessAway},
	} {
		api := role("api").with(values{"assume_role_policy": document(c.before)})
		file := planOf(update("aws_iam_role.api", api, values{"assume_role_policy": document(c.after)}))
		if r := check(t, predict.Input{}, predict.Judgement{Uses: usedLately}, file); r.Verdict != c.want {
			t.Errorf("from %s to %s: %s, want %s", c.before, c.after, netOf(r), c.want)
		}
	}
}

func TestALossSaysThatOnlyItsServiceIsKnownToBeInUse(t *testing.T) {
	sends, looks := allow("sqs:SendMessage"), allow("sqs:GetQueueUrl")
	file := planOf(keep("aws_iam_role.api", role("api")),
		update("aws_iam_role_policy.i", onAPI("i", sends, looks), onAPI("i", looks)))
	last := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	use := plan.Use{Account: "123456789012", Holder: "role/api", Service: "sqs", Last: last}
	r := check(t, predict.Input{}, predict.Judgement{Uses: []plan.Use{use}, UseKnown: true}, file)
	if r.Verdict != plan.TakesAccessAway || !strings.HasPrefix(r.Lost()[0].Use, "sqs was used on 2026-03-01") {
		t.Errorf("%s: %+v", r.Verdict, r.Lost())
	}
}

func TestADeferredDocumentIsReadFromItsStatements(t *testing.T) {
	const source = "data.aws_iam_policy_document.d"
	statement := func(effect, action, resource string) any {
		return values{"effect": effect, "actions": []any{action}, "resources": []any{resource}}
	}
	story := func(want string, statements ...any) netStory {
		return netStory{want: want, changes: []change{
			create(source, values{"json": "?", "statement": statements}).as("read"),
			update("aws_iam_role_policy.i", onAPI("i", allow("s3:GetObject")), values{"policy": "?"}).
				setting("policy", source+".json"),
		}}
	}
	kept, onNew := statement("Allow", "s3:GetObject", "*"), statement("Allow", "sns:Publish", "?")
	tellNet(t, map[string]netStory{
		"it only adds":                    story("safe", kept, onNew),
		"it drops an action":              story("takes-access-away; role/api loses s3:GetObject", onNew),
		"the unknown part decides":        story("not-sure", statement("Allow", "s3:GetObject", "?")),
		"it denies what is not yet known": story("not-sure", kept, statement("Deny", "s3:*", "?")),
	})
}
