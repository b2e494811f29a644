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
		o.Region = cfg.Region
		o.UsePathStyle = o.BaseEndpoint != nil // emulators and other stores have no name for each bucket
		o.DisableLogOutputChecksumValidationSkipped = true
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = client.WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = 2 * Parallel })
		}
	}
	// S3 names the region even when it refuses the call. Any other failure shows again in the listing.
	out, err := s3.NewFromConfig(cfg, options).HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &bucket})
	var region string
	if refused, ok := errors.AsType[*awshttp.ResponseError](err); ok && refused.Response != nil && refused.Response.Response != nil {
		region = refused.Response.Header.Get("X-Amz-Bucket-Region")
	} else if err == nil {
		region = aws.ToString(out.BucketRegion)
	}
	if region != "" {
		cfg.Region = region
	}
	return s3.NewFromConfig(cfg, options)
}
