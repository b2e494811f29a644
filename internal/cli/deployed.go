package cli

import (
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/spf13/cobra"

	"holdfast/internal/store"
	"holdfast/internal/store/dynamo"
)

// deployed holds the flags that find an installation. Its name comes from the settings.
type deployed struct {
	profile, region string
	// fallback is the command's --profile, which serves for both where one account holds everything.
	fallback *string
}

func (d *deployed) bind(cmd *cobra.Command, profile *string) {
	cmd.Flags().StringVar(&d.profile, "audit-profile", "", "the AWS `profile` for the audit account (default: --profile)")
	cmd.Flags().StringVar(&d.region, "audit-region", "", "the `region` that Holdfast is deployed in (default: the profile's)")
	if d.fallback = profile; profile == nil {
		d.fallback = cmd.Flags().String("profile", "", "use this AWS `profile`")
	}
}

func (d *deployed) config(ctx context.Context) (aws.Config, error) {
	if d.profile != "" {
		return loadAWS(ctx, d.profile, d.region)
	}
	return loadAWS(ctx, *d.fallback, d.region)
}

func (a *app) open(ctx context.Context, d *deployed) (*store.Store, aws.Config, error) {
	cfg, err := d.config(ctx)
	return store.New(dynamo.New(cfg, a.settings.Name), a.settings), cfg, err
}
