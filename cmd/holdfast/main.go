// Command holdfast finds the permissions that deployments took away, in log files or in a deployed table.
package main

import (
	"os"

	"holdfast/internal/cli"
)

func main() { os.Exit(cli.Main()) }
