package service

// Bucket is the kind of an S3 bucket.
const Bucket = "bucket"

func init() {
	bucket := &Kind{
		Name: Bucket, NoRegion: true, NoAccount: true, InARN: upTo("/"),
		Console: "/s3/buckets/{name}?tab=permissions",
		Reads:   reads("s3:ListAllMyBuckets", "s3:GetBucketPolicy"),
		PutPolicy: func(m Mend) Command {
			return aws("s3api", "put-bucket-policy", "--bucket", m.Name, "--policy", m.Policy)
		},
	}
	add(Service{
		Name:  "s3",
		Kinds: []*Kind{bucket},
		Calls: []Call{
			{Event: "PutBucketPolicy", Does: Writes, Fields: bucket.policy("bucketName", "bucketPolicy")},
			{Event: "DeleteBucketPolicy", Does: Removes, Fields: bucket.named("bucketName")},
			{Event: "DeleteBucket", Does: Deletes, Fields: bucket.named("bucketName")},
		},
		Terraform: []Type{
			{Type: "aws_s3_bucket", Is: true, Fields: bucket.policy("bucket", "policy"), DeleteAction: "s3:DeleteBucket"},
			{Type: "aws_s3_bucket_policy", Fields: bucket.policy("bucket", "policy")},
		},
		CloudFormation: []Type{
			{
				Type: "AWS::S3::Bucket", Is: true, Fields: bucket.named("BucketName"),
				ReplacedBy: []string{"BucketNamePrefix", "BucketNamespace"}, Ref: RefIsName,
			},
			{
				Type: "AWS::S3::BucketPolicy", Unique: true, Fields: bucket.policy("Bucket", "PolicyDocument"),
				ReplacedBy: []string{"Bucket"},
			},
		},
	})
}
