package s3trail

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/google/go-cmp/cmp"

	"holdfast/internal/input/scan"
	"holdfast/test/emulator/moto"
)

// recorder makes pages of two keys, and notes what was asked for.
type recorder struct {
	API
	mu              sync.Mutex
	listed, fetched []string
	laterPages      int
}

func (r *recorder) ListObjectsV2(
	ctx context.Context, in *s3.ListObjectsV2Input, _ ...func(*s3.Options),
) (*s3.ListObjectsV2Output, error) {
	r.mu.Lock()
	r.listed = append(r.listed, *in.Prefix)
	if in.ContinuationToken != nil {
		r.laterPages++
	}
	r.mu.Unlock()
	in.MaxKeys = aws.Int32(2)
	return r.API.ListObjectsV2(ctx, in)
}

func (r *recorder) GetObject(
	ctx context.Context, in *s3.GetObjectInput, _ ...func(*s3.Options),
) (*s3.GetObjectOutput, error) {
	r.mu.Lock()
	r.fetched = append(r.fetched, *in.Key)
	r.mu.Unlock()
	return r.API.GetObject(ctx, in)
}

const (
	root    = "audit/AWSLogs/o-abc123/"
	ours    = root + "111111111111/CloudTrail/"
	firstOf = ours + "us-east-1/2026/03/02/0.json"
)

func fill(t *testing.T, client *s3.Client) {
	t.Helper()
	if _, err := client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: aws.String("trail")}); err != nil {
		t.Fatal(err)
	}
	keys := []string{
		ours, // the marker that CloudTrail writes
		ours + "eu-west-1/2026/03/02/a.json", ours + "eu-west-2/2026/03/02/a.json",
		ours + "us-east-1/2025/03/02/a.json", ours + "us-east-1/2026/02/28/a.json", ours + "us-east-1/2026/03/01/a.json",
		ours + "us-east-1/2026/03/03/late.json", ours + "us-east-1/2026/03/04/a.json",
		root + "222222222222/CloudTrail/us-east-1/2026/03/02/a.json",
		root + "111111111111/CloudTrail-Digest/us-east-1/2026/03/02/a.json",
		"audit-copies/a.json",
	}
	for i := range 5 {
		keys = append(keys, fmt.Sprintf("%sus-east-1/2026/03/02/%d.json", ours, i))
	}
	for _, key := range keys {
		body := strings.NewReader(`{"Records":[{"eventName":"RunInstances","eventTime":"2026-03-02T23:59:00Z"}]}`)
		_, err := client.PutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String("trail"), Key: &key, Body: body})
		if err != nil {
			t.Fatal(err)
		}
	}
}

// bucket is the trail that fill wrote.
type bucket struct{ client *s3.Client }

func TestAgainstMoto(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs moto")
	}
	server, err := moto.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer server.Stop()
	b := bucket{NewClient(t.Context(), moto.Config(server.URL), "trail")}
	fill(t, b.client)
	t.Run("a location is a folder, an object or the start of names", b.testLocations)
	t.Run("only the scope is listed", b.testScope)
	t.Run("a wrong location is named", b.testWrongLocations)
}

func (b bucket) read(t *testing.T, text string, scope scan.Scope) (*scan.Result, *recorder) {
	location, _ := ParseLocation(text)
	api := &recorder{API: b.client}
	result, _ := scan.Run(t.Context(), scan.Options{Scope: scope, Workers: 4}, Source{api, location, scope})
	return result, api
}

func (b bucket) testLocations(t *testing.T) {
	for prefix, want := range map[string]int{
		"":                                14,
		"/audit":                          13,
		"/" + ours + "us-east-1/2026/03/": 8,
		"/" + firstOf:                     1,
		"/" + ours + "eu-":                2,
	} {
		result, _ := b.read(t, "s3://trail"+prefix, scan.Scope{})
		if result.Read.Records != want || len(result.Problems) > 0 {
			t.Errorf("%s: read %+v with problems %q, want %d records", prefix, result.Read, result.Problems, want)
		}
	}
}

func (b bucket) testScope(t *testing.T) {
	day := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	_, api := b.read(t, "s3://trail/audit/", scan.Scope{
		Accounts: []string{"111111111111"}, Regions: []string{"eu-west-1"}, Since: day, Until: day.AddDate(0, 0, 1),
	})
	want := []string{ours + "eu-west-1/2026/03/02/a.json"}
	for _, name := range []string{"02/0", "02/1", "02/2", "02/3", "02/4", "03/late"} {
		want = append(want, ours+"us-east-1/2026/03/"+name+".json")
	}
	if diff := cmp.Diff(want, slices.Sorted(slices.Values(api.fetched))); diff != "" || api.laterPages < 2 {
		t.Errorf("asked for %d later pages\n%s", api.laterPages, diff)
	}
	for _, outside := range []string{"222222222222", "Digest", "eu-west-2", "2025", "2026/02", "03/01", "03/04"} {
		if strings.Contains(strings.Join(api.listed, " "), outside) {
			t.Errorf("listed %s in %q", outside, api.listed)
		}
	}
}

func (b bucket) testWrongLocations(t *testing.T) {
	for text, want := range map[string]string{
		"s3://trail/typo": "s3://trail/typo: no object",
		"s3://other/a":    "NoSuchBucket",
	} {
		result, _ := b.read(t, text, scan.Scope{})
		if len(result.Problems) != 1 || !strings.Contains(result.Problems[0], want) {
			t.Errorf("%s: got %q", text, result.Problems)
		}
	}
}

func TestTheClientMovesToTheBucketsRegion(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusMovedPermanently, http.StatusForbidden} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", "eu-west-2")
			w.WriteHeader(status)
		}))
		if got := NewClient(t.Context(), moto.Config(server.URL), "trail").Options().Region; got != "eu-west-2" {
			t.Errorf("after status %d the region is %s", status, got)
		}
		server.Close()
	}
}

func TestALocationNeedsABucket(t *testing.T) {
	if _, err := ParseLocation("s3:///prefix"); err == nil {
		t.Error("got no error")
	}
}
