package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/inventory"
)

// snapshotCommand is `holdfast snapshot` with its flags.
type snapshotCommand struct {
	*app
	input  input
	output string
}

func (a *app) snapshot() *cobra.Command {
	c := &snapshotCommand{app: a}
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Write an account's present access to a file",
		Long: "Snapshot reads the account of your credentials: IAM, resources' policies, the roles of functions, ECS " +
			"services and pods, EKS's access entries, and the SCPs and RCPs. The --snapshot of scan, why, history, check " +
			"and hazards reads the file. What cannot be read is named, and stays unknown. It never writes to AWS.\n" +
			"Exit status: 0 when it wrote the file, 2 for a wrong call or if IAM could not be read.",
		Example: `  holdfast snapshot --output present.json
  holdfast snapshot --profile payments --region eu-west-1 > payments.json
  holdfast scan ./cloudtrail --snapshot present.json`,
		Args: cobra.NoArgs,
		RunE: c.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&c.input.profile, "profile", "", "use this AWS `profile`")
	flags.StringSliceVar(&c.input.regions, "region", nil,
		"read only these `regions`, and not every enabled one; buckets are read wherever they are")
	flags.StringVarP(&c.output, "output", "o", "", "write to this `file`, and not to standard output")
	return cmd
}

func (c *snapshotCommand) run(cmd *cobra.Command, _ []string) error {
	if _, err := c.input.options(c.now()); err != nil {
		return err
	}
	snapshot, err := c.read(cmd.Context())
	if err != nil {
		return fmt.Errorf("read IAM: %w\nSign in with the right to iam:GetAccountAuthorizationDetails", err)
	}
	for _, sentence := range inventory.Explain(snapshot.Unread) {
		warn(cmd, sentence)
	}
	var file bytes.Buffer
	if err := snapshot.Write(&file); err != nil {
		return err
	}
	if c.output == "" {
		_, err = cmd.OutOrStdout().Write(file.Bytes())
		return err
	}
	if err := os.WriteFile(c.output, file.Bytes(), 0o600); err != nil {
		return fmt.Errorf("--output: %w", err)
	}
	say(cmd, fmt.Sprintf("Wrote %s of account %s, and %s, to %s.", finding.Count(len(snapshot.RoleDetailList), "role"),
		snapshot.Account, finding.Count(len(snapshot.Resources), "resource"), finding.OneLine(c.output)))
	return nil
}

func (c *snapshotCommand) read(ctx context.Context) (*inventory.Snapshot, error) {
	own, err := c.input.ownAccount(ctx, c.now)
	if err != nil {
		return nil, err
	}
	snapshot, err := own.readIAM(ctx)
	if err != nil {
		return nil, err
	}
	own.addPolicies(ctx, snapshot, awsManagedIn(&snapshot.Details, fact.NewSet(), own.id))

	queries := []inventory.Query{{Kind: inventory.Regions}}
	if len(c.input.regions) > 0 {
		queries = inventory.Listings(distinct(c.input.regions))
	}
	snapshot.Gather(ctx, own.present, append(queries, inventory.Query{Kind: inventory.Organization}))
	return snapshot, nil
}
