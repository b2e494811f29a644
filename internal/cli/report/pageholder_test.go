package report_test

// This file tests the page's Holder filter: what it finds, and which commands it leaves to be copied.

import (
	"fmt"
	"slices"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/core/service"
)

// setHolder fills the Holder field in one step, as a paste does.
func (b *tab) setHolder(text string) {
	b.t.Helper()
	b.want(fmt.Sprintf(`(field => { field.value = %q; return field.dispatchEvent(new Event("input", {bubbles: true})) })`+
		`(document.querySelector("input[name=holder]"))`, text))
}

// visible gives a property of each element that a selector finds and a reader can see.
func (b *tab) visible(selector, property string) []string {
	b.t.Helper()
	return eval[[]string](b, fmt.Sprintf(
		`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => e.%s)`, selector, property))
}

// wantCopied presses each Copy button that can be seen in a card's mend, and checks what the clipboard is given.
func (b *tab) wantCopied(card string, want ...string) {
	b.t.Helper()
	got := eval[[]string](b, fmt.Sprintf(`(() => {
		const copied = []
		navigator.clipboard.writeText = async text => copied.push(text)
		for (const button of document.querySelectorAll(%q)) if (button.checkVisibility()) button.click()
		return copied
	})()`, card+" .mend button"))
	if !slices.Equal(got, want) {
		b.t.Errorf("Copy in %s gives %q, want %q", card, got, want)
	}
}

// lostBy is a finding in which one holder lost a policy. Its id is the holder.
func lostBy(holder fact.Holder) finding.Finding {
	f := flap()
	f.ID, f.Evidence, f.Losses[0].Holder = string(holder), nil, holder
	return f
}

func testHolderSpellings(show func(*finding.Report) *tab) {
	const inAccount = ":eu-west-1:" + account + ":"
	spellings := map[fact.Holder][]string{
		"role/api": {
			"role/team/blue/api", "assumed-role/api/run-7", "arn:aws:iam::" + account + ":role/team/api",
			"arn:aws-cn:sts::" + account + ":assumed-role/API/ana@example.com",
			"arn:aws:lambda" + inAccount + "function:runs-as-api",
		},
		"bucket/logs":             {"arn:aws:s3:::logs/2026/03:02.gz"},
		"bucket/logs-2":           {"arn:aws:s3:::logs-2"},
		"function/resize":         {"arn:aws:lambda" + inAccount + "function:resize:live"},
		"secret/db":               {"arn:aws:secretsmanager" + inAccount + "secret:db-Ab12Cd"},
		"repository/team/web":     {"arn:aws:ecr" + inAccount + "repository/team/web"},
		"addon/vpc-cni":           {"arn:aws:eks" + inAccount + "addon/prod/vpc-cni/1a2b"},
		"cluster/prod":            {"arn:aws:eks" + inAccount + "cluster/prod"},
		"serviceaccount/team/job": {"system:serviceaccount:team:job"},
	}
	for _, kind := range service.Kinds() {
		resource := fact.NewResource(kind.Name, "one", "eu-west-1", account)
		spellings[resource.Holder] = []string{resource.ARN()}
	}
	r := scanned()
	for holder := range spellings {
		f := lostBy(holder)
		if holder == "role/api" {
			f.Losses[0].Workloads = []string{"function/runs-as-api"}
		}
		r.Findings = append(r.Findings, f)
	}
	b := show(r)
	for holder, texts := range spellings {
		for _, text := range texts {
			b.setHolder(text)
			if got := b.visible(".finding", "id"); !slices.Equal(got, []string{"finding-" + string(holder)}) {
				b.t.Errorf("%s finds %q, want %s alone", text, got, holder)
			}
		}
	}
	b.setHolder("arn:aws:lambda:eu-west-1:222222222222:function:resize")
	b.wantShown(r, func(finding.Finding) bool { return false })
}

// A change or a denial names a principal of another account by its ARN, as a policy or an error does.
func testHoldersNamedByARN(show func(*finding.Report) *tab) {
	const reader = "arn:aws:iam::222222222222:role/team/reader"
	c := dropped(1, "reader", "other")
	c.Lost[0].Holder, c.Lost[0].Of = reader, "bucket/logs"
	r := withChanges(scanned(), c)
	r.Denials = []finding.UnexplainedDenials{
		{Account: account, Principal: reader, Action: "s3:GetObject", Count: 1, Resource: "arn:aws:s3:::logs/a.gz"},
		{Account: account, Principal: "role/other", Action: "s3:GetObject", Count: 1},
	}
	b := show(r)
	for _, text := range []string{
		"reader", "role/reader", reader, "arn:aws:sts::222222222222:assumed-role/reader/run-7", "arn:aws:s3:::logs",
	} {
		b.setHolder(text)
		b.wantRows("main", reader, reader)
	}
	b.setHolder("arn:aws:iam::" + account + ":role/reader")
	b.wantRows("main")
}

func testCopy(show func(*finding.Report) *tab) {
	f := sweep(12) // the last six have commands
	f.Losses[7].Steps = finding.Steps{command(applyCommand)}
	f.Losses[8].Steps = f.Losses[7].Steps
	f.Losses[10].Steps = finding.Steps{warning("For good."), command("switch-10"), prose("Then wait.")}
	f.Losses[11].Steps = finding.Steps{warning("For good."), command("switch-11")}
	c := dropped(1, "checkout", "mailer", "search", "pod", "person")
	// One command puts back a bucket's policy for two roles. In a cluster, a command is for one subject.
	c.Lost[1].Of, c.Lost[2].Of, c.Lost[1].Command = "bucket/logs", "bucket/logs", ""
	c.Lost[3].Of, c.Lost[4].Of, c.Lost[4].Command = "cluster/prod", "cluster/prod", ""
	b := show(withChanges(scanned(f), c))
	card := "#finding-" + f.ID
	wantAll := func() {
		joined := f.Losses[6].Command + "\n" + applyCommand + "\n" + f.Losses[9].Command
		b.wantCopied(card, joined, "switch-10", "switch-11")
		b.wantCopied(".change", c.Lost[0].Command+"\n"+c.Lost[2].Command+"\n"+c.Lost[3].Command)
	}
	wantAll()

	for holder, want := range map[string][]string{
		"service-006": {f.Losses[6].Command}, "service-007": {applyCommand}, "service-008": {applyCommand},
		"service-009": {f.Losses[9].Command}, "service-000": nil,
	} {
		b.setHolder(holder)
		b.wantCopied(card, want...)
	}
	b.setHolder("service-011")
	b.wantCopied(card, "switch-11")
	if got := b.visible(".mend p", "innerText"); !slices.Equal(got, []string{"Warning: For good."}) {
		b.t.Errorf("beside the command is %q, want its own warning alone", got)
	}
	has(b.t, eval[string](b, `document.body.innerText`), "5 commands the filters show 1 of 5", "for every holder")
	for holder, want := range map[string][]string{
		"checkout": {c.Lost[0].Command}, "mailer": {c.Lost[2].Command}, "person": nil,
	} {
		b.setHolder(holder)
		b.wantCopied(".change", want...)
	}

	b.setHolder("node") // it was only refused, so any of the commands may be its mend
	if got := b.visible(card+" .command", "textContent"); len(got) != 5 {
		b.t.Errorf("a refused caller is shown %q, want all five commands", got)
	}
	b.press("button[type=reset]")
	wantAll()
}
