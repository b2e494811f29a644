// Package secret reads from Secrets Manager.
package secret

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
)

// Reader reads the secrets of one account and region. It caches none.
type Reader struct{ client *secretsmanager.Client }

// New returns a reader.
func New(cfg aws.Config) *Reader { return &Reader{secretsmanager.NewFromConfig(cfg)} }

// Read returns a secret's current text, without the white space that a file leaves around it.
func (r *Reader) Read(ctx context.Context, name string) (string, error) {
	out, err := r.client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	if err != nil {
		return "", fmt.Errorf("read the secret %s: %w", name, err)
	}
	return strings.TrimSpace(aws.ToString(out.SecretString)), nil
}
