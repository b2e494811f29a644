package scan_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/logfile"
	"holdfast/internal/input/scan"
)

func TestAFolderIsCountedAndCovered(t *testing.T) {
	elsewhere := call("b", 30, "ec2", "RunInstances", `"awsRegion":"eu-west-1","recipientAccountId":"222222222222"`)
	root := folder(t, map[string]string{
		"a.json":       detach("a", 1) + elsewhere,
		"deep/er/b":    detach("a", 1) + denial("c", 2),
		"empty.json":   `{"Records":[]}`,
		"SOURCE.md":    "# Where these came from",
		"cut\x1b.json": detach("d", 3) + detach("e", 4)[:70],
	})
	if err := os.Symlink(root, filepath.Join(root, "deep", "loop")); err != nil {
		t.Fatal(err)
	}
	result, err := scan.Paths(t.Context(), root)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, result.Read, finding.Read{Files: 4, Records: 5, Duplicates: 1, Skipped: 1, Unreadable: 1})
	expect(t, result.Coverage, finding.Coverage{
		Accounts: []string{account, "222222222222"}, Regions: []string{"eu-west-1", "us-east-1"}, Clusters: []string{},
		From: at(1), To: at(30),
	})
	expect(t, len(facts(result.Facts)), 3)
	expectText(t, result.Problems, `cut\u001b.json: line 2, byte`)
	expectText(t, result.Notes, "No Kubernetes audit log")
}

func TestInputWithNoRecordIsAnError(t *testing.T) {
	root := folder(t, map[string]string{"notes.txt": "hello", "empty.json": `{"Records":[]}`})
	for path, want := range map[string]finding.Read{
		"":          {Files: 1, Skipped: 1},
		"notes.txt": {Files: 1, Unreadable: 1},
		"missing":   {Files: 1, Unreadable: 1},
	} {
		result, err := scan.Paths(t.Context(), filepath.Join(root, path))
		if !errors.Is(err, scan.ErrNoRecords) || result.Read != want || len(result.Problems) != want.Unreadable {
			t.Errorf("%q: got %+v and %v", path, result, err)
		}
	}
}

func TestUnusableRecordsAreNamedAndTheRestIsRead(t *testing.T) {
	result := run(t, scan.Options{}, call("big", 0, "iam", "PutRolePolicy", `"requestParameters":{"omitted":true}`)+
		strings.Repeat(call("bare", 1, "iam", "DetachRolePolicy", `"requestParameters":{}`), 12)+detach("a", 2))
	expect(t, result.Read, finding.Read{Files: 1, Records: 14, Unreadable: 1})
	expect(t, len(facts(result.Facts)), 1)
	expectText(t, result.Problems[:1], "file0: line 2, ")
	expectText(t, result.Problems[:1], "DetachRolePolicy bare: requestParameters has no roleName")
	expectText(t, result.Problems[10:], "2 more records")
	expectText(t, result.Notes, "1 change whose parameters CloudTrail omitted")
}

func TestAnImpossibleTimeIsNotCovered(t *testing.T) {
	result := run(t, scan.Options{}, detach("a", 1)+
		call("b", 0, "ec2", "RunInstances", `"eventTime":"9999-12-31T23:59:59-01:00"`)+
		`{"timestamp":1772442000000000000,"message":"{\"auditID\":\"c\"}"}`)
	expect(t, result.Read.Records, 3)
	expect(t, result.Coverage.To, at(1))
}

func TestTheScopeKeepsIAMsRegion(t *testing.T) {
	scope := scan.Scope{Accounts: []string{account}, Regions: []string{"eu-west-1"}, Since: at(0), Until: at(5)}
	text := detach("a", 4) + createCluster("eu-west-1") + createCluster("eu-west-2") +
		detach("late", 5) + detach("early", -1) +
		call("other", 1, "iam", "DetachRolePolicy", edge+`,"recipientAccountId":"222222222222"`)
	result := run(t, scan.Options{Scope: scope}, text)
	expect(t, len(facts(result.Facts)), 2)
	expect(t, result.Coverage.Regions, []string{"eu-west-1", "us-east-1"})
	expectText(t, result.Notes, "Left out 4 records")

	_, err := scan.Run(t.Context(), scan.Options{Scope: scan.Scope{Since: at(50)}}, streams(text)...)
	if !errors.Is(err, scan.ErrNoRecords) {
		t.Errorf("with every record left out, got %v", err)
	}
}

func TestAKubernetesLogIsPlacedInItsCluster(t *testing.T) {
	named := scan.Options{Log: kubeaudit.Log{Cluster: fact.Cluster{Name: "prod"}}}
	scoped := scan.Options{Scope: scan.Scope{Regions: []string{"eu-west-2"}}}
	ireland, london := createCluster("eu-west-1"), createCluster("eu-west-2")
	for name, test := range map[string]struct {
		options    scan.Options
		files      []string
		want, note string
	}{
		"alone": {scan.Options{}, []string{authDelete}, "cluster###unknown", "--cluster"},
		"by CloudTrail": {
			scan.Options{}, []string{payload(authDelete), ireland}, "cluster#123456789012#eu-west-1#prod", "",
		},
		"by name":         {named, []string{authDelete, ireland}, "cluster#123456789012#eu-west-1#prod", ""},
		"by the scope":    {scoped, []string{payload(authDelete)}, "cluster#123456789012#eu-west-2#prod", ""},
		"not between two": {named, []string{authDelete, ireland, london}, "cluster###prod", "Give its ARN"},
		"not as another": {
			scan.Options{Log: kubeaudit.Log{Cluster: fact.Cluster{Name: "test", Region: "eu-west-3"}}},
			[]string{payload(authDelete)}, "cluster#123456789012##prod", "No CloudTrail record",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, test.options, test.files...)
			all := facts(result.Facts)
			expect(t, all[slices.IndexFunc(all, func(f *fact.Fact) bool { return f.ID == "k" })].Subject().String(), test.want)
			expectText(t, result.Notes, test.note)
		})
	}
}

func export(accountColumn, accountCell string) string {
	return "Event ID,Event time,Event source,Event name,Resources" + accountColumn + "\n" +
		"a,2026-03-02T09:01:00Z,iam.amazonaws.com,DetachRolePolicy," +
		`"[{""resourceType"":""AWS::IAM::Role"",""resourceName"":""web""},` +
		`{""resourceType"":""AWS::IAM::Policy"",""resourceName"":""arn:aws:iam::aws:policy/A""}]"` +
		accountCell + "\n"
}

func TestAnExportThatDoesNotNameATargetIsANote(t *testing.T) {
	csv := export("", "") + "b,2026-03-02T09:01:00Z,eks.amazonaws.com,CreateAccessEntry,[]\n"
	result := run(t, scan.Options{Scope: scan.Scope{Accounts: []string{account}}}, csv)
	expect(t, result.Problems, nil)
	expect(t, facts(result.Facts)[0].Account, account)
	expectText(t, result.Notes, "1 change whose target the export does not name")
}

func TestOrderAndWorkersChangeNothing(t *testing.T) {
	fuller := call("a", 1, "iam", "DetachRolePolicy", edge+`,"userAgent":"Pulumi/1.0"`)
	lines := []string{authDelete, authDelete, createCluster("eu-west-1"), detach("a", 1), fuller}
	for i := range 6 * fact.SampleSize { // a flood, each denial twice
		lines = append(lines, denial(fmt.Sprint(i/2), i/2))
	}
	options := scan.Options{Log: kubeaudit.Log{Cluster: fact.Cluster{Name: "prod"}}}
	want := run(t, options, strings.Join(lines, ""))
	expect(t, want.Read.Duplicates, 2+3*fact.SampleSize)
	expect(t, len(facts(want.Facts)), 3+2*fact.SampleSize)
	rapid.Check(t, func(rt *rapid.T) {
		var files []string
		shuffled := rapid.Permutation(lines).Draw(rt, "order")
		for chunk := range slices.Chunk(shuffled, rapid.IntRange(5, 100).Draw(rt, "lines in a file")) {
			files = append(files, strings.Join(chunk, ""))
		}
		options.Workers = rapid.IntRange(1, 4).Draw(rt, "workers")
		got := run(t, options, files...)
		got.Read.Files = 1
		if diff := cmp.Diff(want, got, cmp.Transformer("facts", facts)); diff != "" {
			rt.Fatal(diff)
		}
	})
}

// TestAScanGivesTheFactsOfEncodingJSON compares a scan with the decoder that the functions use. A second file of
// spaces overwrites the reader's buffer, which would show in any fact that still pointed into it.
func TestAScanGivesTheFactsOfEncodingJSON(t *testing.T) {
	files, _ := filepath.Glob("../../../testdata/cases/*/*/input/*")
	isNoLog := func(name string) bool {
		return strings.Contains(name, "functions-log") || filepath.Base(name) == "message.txt"
	}
	files = slices.DeleteFunc(files, isNoLog)
	if len(files) == 0 {
		t.Fatal("no case was found")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		want, records, seen := fact.NewSet(), 0, map[string]bool{}
		err = errors.Join(err, logfile.Each(strings.NewReader(string(text)), func(e logfile.Entry) error {
			records++
			found, err := plainFacts(e)
			for _, f := range found {
				if !f.IsDaily() || !seen[f.ID] { // the cases' logs are in order of time
					want.Add(f)
				}
				seen[f.ID] = true
			}
			return err
		}))
		if err != nil {
			t.Fatal(err)
		}
		got := run(t, scan.Options{Workers: 1}, string(text), strings.Repeat(" ", 1<<20))
		expect(t, facts(got.Facts), facts(want))
		expect(t, got.Read.Records, records)
	}
}

func plainFacts(e logfile.Entry) ([]*fact.Fact, error) {
	if e.Kube != nil {
		return e.Log.Parse(e.Kube, e.Logged)
	}
	record, err := cloudtrail.Decode(e.CloudTrail)
	if err != nil {
		return nil, err
	}
	return record.Facts()
}

type inputs []scan.Input

func (list inputs) List(_ context.Context, add func(scan.Input)) ([]string, error) {
	for _, in := range list {
		add(in)
	}
	return []string{"A note from the source."}, nil
}

func TestASourceThatFailsKeepsWhatItGave(t *testing.T) {
	progress := &scan.Progress{}
	open := scan.Generate(func(_ context.Context, w io.Writer) error {
		_, err := io.WriteString(w, detach("a", 1))
		return errors.Join(err, errors.New("token expired"))
	})
	result, err := scan.Run(t.Context(), scan.Options{Progress: progress}, inputs{{Name: "api", Open: open}})
	expect(t, err, nil)
	expect(t, result.Problems, []string{"api: token expired"})
	expect(t, []int64{progress.Inputs.Load(), progress.Records.Load()}, []int64{1, 1})
	expectText(t, result.Notes, "A note from the source.")
}

func TestCancellingEndsAScanOfAnIdlePipe(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	t.Cleanup(func() { _ = w.Close() })
	go func() {
		_, _ = io.WriteString(w, detach("a", 1))
		cancel()
	}()
	if _, err := scan.Run(ctx, scan.Options{}, scan.Stream{Reader: r}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAResourcesPolicyInAnUnknownLayoutIsCounted(t *testing.T) {
	result := run(t, scan.Options{}, call("a", 0, "s3", "PutBucketPolicy", `"requestParameters":{"bucketName":"b"}`))
	expectText(t, result.Notes, "Could not read the text in 1 write of a resource's policy")
}
