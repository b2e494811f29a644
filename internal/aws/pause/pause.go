// Package pause is the SSM parameter that stops automatic restore without a deploy.
package pause

import (
	"context"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
)

// Switch is the parameter.
type Switch struct {
	client *ssm.Client
	name   string
}

// New returns the switch of a name.
func New(cfg aws.Config, name string) *Switch { return &Switch{ssm.NewFromConfig(cfg), name} }

// Paused is false only if the parameter says exactly "false".
func (s *Switch) Paused(ctx context.Context) (bool, error) {
	out, err := s.client.GetParameter(ctx, &ssm.GetParameterInput{Name: &s.name})
	return err != nil || aws.ToString(out.Parameter.Value) != "false", err
}

// Set moves the switch. It fails where the stack has made none, since restore is off.
func (s *Switch) Set(ctx context.Context, paused bool) error {
	if _, err := s.Paused(ctx); err != nil {
		return err
	}
	_, err := s.client.PutParameter(ctx, &ssm.PutParameterInput{
		Name: &s.name, Value: new(strconv.FormatBool(paused)), Type: types.ParameterTypeString, Overwrite: new(true),
	})
	return err
}
