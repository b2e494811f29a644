// Package pause is the SSM parameter that stops automatic restore without a deploy.
package pause

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

// ErrNoSwitch means that the parameter does not exist. The stack makes it only where restore is on.
var ErrNoSwitch = errors.New("there is no pause switch")

// Switch is the parameter.
type Switch struct {
	client *ssm.Client
	name   string
}

// New returns the switch of a name.
func New(cfg aws.Config, name string) *Switch { return &Switch{ssm.NewFromConfig(cfg), name} }

// Paused is false only if the parameter says exactly "false". One that cannot be read counts as paused.
func (s *Switch) Paused(ctx context.Context) (bool, error) {
	out, err := s.client.GetParameter(ctx, &ssm.GetParameterInput{Name: &s.name})
	if _, missing := errors.AsType[*types.ParameterNotFound](err); missing {
		return true, fmt.Errorf("%w: %w", ErrNoSwitch, err)
	}
	if err != nil {
		return true, err
	}
	return aws.ToString(out.Parameter.Value) != "false", nil
}

// Set moves the switch. It never makes one, since a later deploy that turns restore on would collide with it.
func (s *Switch) Set(ctx context.Context, paused bool) error {
	if _, err := s.Paused(ctx); err != nil {
		return err
	}
	_, err := s.client.PutParameter(ctx, &ssm.PutParameterInput{
		Name: &s.name, Value: new(strconv.FormatBool(paused)), Type: types.ParameterTypeString, Overwrite: new(true),
	})
	return err
}
