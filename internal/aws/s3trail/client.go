package s3trail

import (
	"context"
	"errors"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// NewClient returns a client for the bucket's own region, which is seldom the one that the user works in.
func NewClient(ctx context.Context, cfg aws.Config, bucket string) *s3.Client {
	options := func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil // emulators and other stores have no name for each bucket
		o.DisableLogOutputChecksumValidationSkipped = true
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = client.WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = 2 * Parallel })
		}
	}
	if region := regionOf(ctx, s3.NewFromConfig(cfg, options), bucket); region != "" {
		cfg.Region = region
	}
	return s3.NewFromConfig(cfg, options)
}

// regionOf asks S3 for a bucket's region, which it names even when it refuses the call. After any other failure the
// region is empty, and the failure shows again in the listing.
func regionOf(ctx context.Context, client *s3.Client, bucket string) string {
	out, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
	if err == nil {
		return aws.ToString(out.BucketRegion)
	}
	refused, answered := errors.AsType[*awshttp.ResponseError](err)
	if !answered || refused.Response == nil || refused.Response.Response == nil {
		return ""
	}
	return refused.Response.Header.Get("X-Amz-Bucket-Region")
}
