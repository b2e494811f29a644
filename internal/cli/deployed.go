package cli

import (
	"cmp"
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

// bind adds the flags to a command. Profile is the command's own --profile, or nil to have one added.
func (d *deployed) bind(cmd *cobra.Command, profile *string) {
	flags := cmd.Flags()
	flags.StringVar(&d.profile, "audit-profile", "", "the AWS `profile` for the audit account (default: --profile)")
	flags.StringVar(&d.region, "audit-region", "",
		"the `region` that Holdfast is deployed in (default: the profile's)")
	if profile == nil {
		profile = flags.String("profile", "", "use this AWS `profile`")
	}
	d.fallback = profile
}

// config is the AWS configuration for the audit account.
func (d *deployed) config(ctx context.Context) (aws.Config, error) {
	return loadAWS(ctx, cmp.Or(d.profile, *d.fallback), d.region)
}

// open returns the installation's table, and the configuration that reaches it.
func (a *app) open(ctx context.Context, d *deployed) (*store.Store, aws.Config, error) {
	cfg, err := d.config(ctx)
	if err != nil {
		return nil, cfg, err
	}
	return store.New(dynamo.New(cfg, a.settings.Name), a.settings), cfg, nil
}
