package scan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/input/scan"
)

func dated(when string) string { return `"eventTime":"` + when + `"` }

func TestARecordFarInTheFutureIsLeftOutAndNamed(t *testing.T) {
	for name, outlier := range map[string]string{
		"a call of no interest": call("x", 0, "ec2", "RunInstances", dated("2400-01-01T00:00:00Z")),
		"a change":              call("x", 0, "iam", "AttachRolePolicy", edge+","+dated("2400-01-01T00:00:00Z")),
		"a denial":              call("x", 0, "s3", "GetObject", `"errorCode":"AccessDenied",`+dated("2400-01-01T00:00:00Z")),
		"an audit event":        strings.Replace(authDelete, "2026", "2400", 1),
		"only hours ahead":      call("x", 0, "iam", "AttachRolePolicy", edge+","+dated("2026-03-02T13:00:00Z")),
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, scan.Options{Now: at(60)}, detach("a", 1)+outlier+outlier+outlier)
			expect(t, result.Coverage.To, at(1))
			expect(t, ids(result.Facts), []string{"a"})
			expectText(t, result.Warnings, "Left out 3 records dated in the future")
			expectText(t, result.Notes, "in file0, line 2, byte")
		})
	}
}

func TestOutliersDoNotPushDenialsOutOfTheSample(t *testing.T) {
	var log strings.Builder
	for i := range 3 * fact.SampleSize {
		log.WriteString(denial(fmt.Sprint("real", i), i))
		log.WriteString(strings.Replace(denial(fmt.Sprint("outlier", i), i), "2026", "2400", 1))
	}
	kept := facts(run(t, scan.Options{Now: at(90)}, log.String()).Facts)
	expect(t, len(kept), 2*fact.SampleSize)
	expect(t, kept[len(kept)-1].Time, at(3*fact.SampleSize-1))
}

func TestAClockThatIsBehindLosesOnlyTheOutliers(t *testing.T) {
	log := detach("a", 0) + detach("b", 50) + detach("c", 100) + strings.Replace(detach("x", 0), "2026", "2400", 1)
	for _, now := range []time.Time{at(10), at(0).AddDate(-5, 0, 0)} {
		result := run(t, scan.Options{Now: now}, log)
		expect(t, ids(result.Facts), []string{"a", "b", "c"})
		expect(t, []time.Time{result.Coverage.From, result.Coverage.To}, []time.Time{at(0), at(100)})
		expectText(t, result.Warnings, "Check this machine's clock")
		expectText(t, result.Warnings, "Left out 1 record")
	}
}

func TestALocalTimeEastOfUTCIsNotInTheFuture(t *testing.T) {
	csv := strings.Replace(export("", ""), "2026-03-02T09:01:00Z", "2026-03-02 19:01:00", 1)
	result := run(t, scan.Options{Now: at(5)}, detach("earlier", 0), csv)
	expect(t, len(facts(result.Facts)), 2)
	expect(t, result.Warnings, nil)
}

func putPolicy(document string) string {
	parameters := fmt.Sprintf(`"requestParameters":{"roleName":"web","policyName":"p","policyDocument":%q}`, document)
	return call("a", 1, "iam", "PutRolePolicy", parameters)
}

func TestDifferentChangesWithOneIDAreAllKept(t *testing.T) {
	first := detach("a", 1)
	for name, pair := range map[string][2]string{
		"another time":    {first, detach("a", 16)},
		"another role":    {first, strings.Replace(first, `"web"`, `"api"`, 1)},
		"another policy":  {first, strings.Replace(first, "policy/A", "policy/B", 1)},
		"another call":    {first, call("a", 1, "iam", "AttachRolePolicy", edge)},
		"another caller":  {first, strings.Replace(first, "role/ci/", "role/other/", 1)},
		"another text":    {putPolicy(`{"Statement":[]}`), putPolicy(`{"Statement":[{}]}`)},
		"an audit event":  {authDelete, strings.Replace(authDelete, "09:05", "09:06", 1)},
		"another cluster": {payload(authDelete), strings.Replace(payload(authDelete), "/prod/", "/test/", 1)},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, scan.Options{Workers: 1}, pair[0], pair[1], pair[1], pair[0])
			expect(t, len(slices.Compact(ids(result.Facts))), 2)
			expect(t, result.Read.Duplicates, 2)
			expectText(t, result.Warnings, "1 change with the event id of a different change")
			reversed := run(t, scan.Options{Workers: 1}, pair[1], pair[0])
			expect(t, facts(reversed.Facts), facts(result.Facts))
		})
	}
}

func TestALogWithOneIDThroughoutLosesNothing(t *testing.T) {
	var log strings.Builder
	for minute := range 200 {
		log.WriteString(detach("REDACTED", minute))
	}
	result := run(t, scan.Options{}, log.String(), log.String())
	expect(t, len(slices.Compact(ids(result.Facts))), 200)
	expect(t, result.Read.Duplicates, 200)
}

func TestPoorerCopiesOfARecordStillMerge(t *testing.T) {
	const authWrite = `{"auditID":"k","verb":"update",` +
		`"objectRef":{"resource":"configmaps","namespace":"kube-system","name":"aws-auth"},"responseStatus":{"code":200},` +
		`"responseObject":{"data":{"mapRoles":"- rolearn: arn:aws:iam::123456789012:role/node"}},` +
		`"requestReceivedTimestamp":"2026-03-02T09:05:00Z"}`
	cutLine, _, _ := strings.Cut(authWrite, "rolearn")
	localCSV := strings.Replace(export("", ""), "2026-03-02T09:01:00Z", "2026-03-02 14:31:00", 1)
	for name, pair := range map[string]struct{ full, poor string }{
		"the console's CSV":           {detach("a", 1), export(",Recipient Account Id", ","+account)},
		"a CSV with no account":       {detach("a", 1), export("", "")},
		"a CSV in local time":         {detach("a", 1), localCSV},
		"a text with its keys sorted": {putPolicy(`{"Version": "1", "Id": "x"}`), putPolicy(`{"Id":"x","Version":"1"}`)},
		"a raw audit line":            {payload(authDelete), authDelete},
		"an audit line cut short":     {payload(authWrite), payloadAt(cutLine, at(5).Add(2*time.Second))},
	} {
		t.Run(name, func(t *testing.T) {
			result := run(t, scan.Options{Workers: 1}, pair.poor, pair.full)
			expect(t, facts(result.Facts), facts(run(t, scan.Options{}, pair.full).Facts))
			expect(t, result.Read.Duplicates, 1)
			expect(t, result.Warnings, nil)
		})
	}
}

func TestFoldersThatLinkToEachOtherAreReadOnce(t *testing.T) {
	const folders = 50 // more than the system would follow links through in one path
	files := map[string]string{}
	for i := range folders {
		files[fmt.Sprint(i, "/log.json")] = detach(fmt.Sprint(i), i)
	}
	root := folder(t, files)
	for from := range folders {
		for step := 1; step <= 2; step++ {
			target := filepath.Join("..", fmt.Sprint((from+step)%folders))
			if err := os.Symlink(target, filepath.Join(root, fmt.Sprint(from, "/link", step))); err != nil {
				t.Fatal(err)
			}
		}
	}
	result, err := scan.Paths(t.Context(), filepath.Join(root, "7"), root)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, []int{result.Read.Files, result.Read.Duplicates, len(result.Problems)}, []int{folders, 0, 0})
}
