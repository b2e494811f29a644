package present

import (
	"cmp"
	"errors"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"holdfast/internal/input/inventory"
)

func listBuckets(r *reading) error {
	// S3 gives each bucket's region only to a call that pages.
	in := &s3.ListBucketsInput{MaxBuckets: new(int32(1000)), ContinuationToken: r.page()}
	out, err := s3.NewFromConfig(r.config()).ListBuckets(r.ctx, in)
	if err != nil {
		return err
	}
	for _, bucket := range out.Buckets {
		r.listed(aws.ToString(bucket.Name)).Region = aws.ToString(bucket.BucketRegion)
	}
	return r.turnPage(out.ContinuationToken)
}

// getBucket follows a redirect, since a bucket's ARN does not give its region. It insists on the owner, since another
// account can take a name that this one has given up.
func getBucket(r *reading) error {
	client := s3.NewFromConfig(r.config())
	in := &s3.GetBucketPolicyInput{Bucket: &r.query.Name, ExpectedBucketOwner: &r.Account}
	out, err := client.GetBucketPolicy(r.ctx, in)
	if region := regionIn(err); region != "" && region != client.Options().Region {
		out, err = client.GetBucketPolicy(r.ctx, in, func(o *s3.Options) { o.Region = region })
	}
	bucket := inventory.Resource{Query: r.query}
	bucket.Region = cmp.Or(bucket.Region, r.Config.Region) // which gives the partition
	switch {
	case hasCode(err, "NoSuchBucket"):
		bucket.Gone = true
	case hasCode(err, "NoSuchBucketPolicy"):
	case err != nil:
		return err
	case aws.ToString(out.Policy) == "":
		return empty("GetBucketPolicy")
	default:
		bucket.Policy = inventory.Text(*out.Policy)
	}
	return r.found(bucket)
}

// regionIn is the bucket's region, where S3's error gives it.
func regionIn(err error) string {
	if failed, hasResponse := errors.AsType[*awshttp.ResponseError](err); hasResponse && failed.Response != nil {
		return failed.Response.Header.Get("X-Amz-Bucket-Region")
	}
	return ""
}
