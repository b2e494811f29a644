package cli

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
)

// loadAWS reads the usual AWS variables and files. A profile or region that is not empty overrides them. With no
// region set anywhere it uses us-east-1, where IAM's events are.
func loadAWS(ctx context.Context, profile, region string) (aws.Config, error) {
	cfg, err := config.LoadDefaultConfig(ctx,
		config.WithSharedConfigProfile(profile), config.WithRegion(region), config.WithDefaultRegion("us-east-1"))
	if err != nil {
		return cfg, fmt.Errorf("load AWS settings: %w", err)
	}
	return cfg, nil
}
