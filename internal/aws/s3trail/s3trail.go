// Package s3trail finds a trail's log files in S3. It follows the bucket's layout one folder at a time, and so lists
// only the accounts, regions and days that a scan needs.
package s3trail

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/errgroup"

	"holdfast/internal/input/scan"
)

// Scheme starts every location in S3.
const Scheme = "s3://"

// Parallel is how many requests are worth having in flight: a trail's objects are small, so waiting dominates.
const Parallel = 32

// API lists the S3 calls that a Source makes.
type API interface {
	s3.ListObjectsV2APIClient
	GetObject(context.Context, *s3.GetObjectInput, ...func(*s3.Options)) (*s3.GetObjectOutput, error)
}

// Location is a folder or one object in a bucket.
type Location struct{ Bucket, Prefix string }

// ParseLocation reads s3://BUCKET or s3://BUCKET/PREFIX.
func ParseLocation(text string) (Location, error) {
	rest, isS3 := strings.CutPrefix(text, Scheme)
	bucket, prefix, _ := strings.Cut(rest, "/")
	if !isS3 || bucket == "" {
		return Location{}, fmt.Errorf("%q is not a location such as s3://BUCKET/PREFIX", text)
	}
	return Location{bucket, prefix}, nil
}

func (l Location) String() string { return Scheme + l.Bucket + "/" + l.Prefix }

// Source is the scan.Source for a trail or an organization trail.
type Source struct {
	API API
	Location
	Scope scan.Scope
}

// listing is one run of List.
type listing struct {
	Source
	add   func(scan.Input)
	group errgroup.Group
	// found is set once a listing has given anything, even an error.
	found atomic.Bool
}

// List implements scan.Source. A folder that cannot be listed becomes an unreadable input.
func (s Source) List(ctx context.Context, add func(scan.Input)) ([]string, error) {
	l := &listing{Source: s, add: add}
	l.group.SetLimit(Parallel)
	// A prefix with no slash may name a folder, an object, or the start of some names, in that order.
	if s.Prefix != "" && !strings.HasSuffix(s.Prefix, "/") {
		l.folder(ctx, s.Prefix+"/")
	}
	if !l.found.Load() {
		l.folder(ctx, s.Prefix)
	}
	if !l.found.Load() {
		add(scan.Unreadable(s.String(), errNothing))
	}
	_ = l.group.Wait() // failures have become inputs
	return nil, ctx.Err()
}

var errNothing = errors.New("no object has this prefix")

func (l *listing) folder(ctx context.Context, prefix string) {
	request := &s3.ListObjectsV2Input{Bucket: &l.Bucket, Prefix: &prefix}
	if !readsAll(prefix, l.Scope) {
		request.Delimiter = aws.String("/")
	}
	for pages := s3.NewListObjectsV2Paginator(l.API, request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil || len(page.Contents)+len(page.CommonPrefixes) > 0 {
			l.found.Store(true)
		}
		if err != nil {
			l.add(scan.Unreadable(Location{l.Bucket, prefix}.String(), err))
			return
		}
		for _, object := range page.Contents {
			l.object(object)
		}
		for _, child := range page.CommonPrefixes {
			l.subfolder(ctx, aws.ToString(child.Prefix))
		}
	}
}

// subfolder lists a folder, if it is wanted, on another goroutine. With every goroutine busy it lists the folder on
// this one, since waiting for another could deadlock.
func (l *listing) subfolder(ctx context.Context, prefix string) {
	if !wanted(prefix, l.Scope) {
		return
	}
	started := l.group.TryGo(func() error {
		l.folder(ctx, prefix)
		return nil
	})
	if !started {
		l.folder(ctx, prefix)
	}
}

func (l *listing) object(object types.Object) {
	key := aws.ToString(object.Key)
	if strings.HasSuffix(key, "/") { // the empty object that stands for a folder
		return
	}
	l.add(scan.Input{
		Name: Location{l.Bucket, key}.String(), Size: aws.ToInt64(object.Size), Named: key == l.Prefix,
		Open: func(ctx context.Context) (io.ReadCloser, error) {
			out, err := l.API.GetObject(ctx, &s3.GetObjectInput{Bucket: &l.Bucket, Key: &key})
			if err != nil {
				return nil, err
			}
			return out.Body, nil
		},
	})
}
