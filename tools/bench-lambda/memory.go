package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"holdfast/test/emulator"
	"holdfast/test/emulator/moto"
)

// measurePeaks replays the samples, snapshots 200 roles, and reads each function's highest resident memory in bytes.
func measurePeaks(ctx context.Context, a *emulator.Assembly) (map[string]int, error) {
	samples, err := emulator.ReadEvents(filepath.Join(moto.Root(), "events"))
	if err != nil {
		return nil, err
	}
	server, err := moto.Start(ctx, moto.Quick())
	if err != nil {
		return nil, err
	}
	defer server.Stop()
	cloud, err := emulator.Start(ctx, server, a, samples[0].Time)
	if err != nil {
		return nil, err
	}
	defer cloud.Stop()
	slack := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer slack.Close()
	cfg := cloud.Config(moto.Account, a.Region)
	_, err = secretsmanager.NewFromConfig(cfg).CreateSecret(ctx, &secretsmanager.CreateSecretInput{Name: &a.Settings.Slack.Secret, SecretString: new(slack.URL + "/hook")})
	for i := range 200 {
		_, failure := iam.NewFromConfig(cfg).CreateRole(ctx, &iam.CreateRoleInput{RoleName: new(fmt.Sprint("app-", i)), AssumeRolePolicyDocument: new(
			`{"Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"lambda.amazonaws.com"}}]}`)})
		err = errors.Join(err, failure)
	}
	if err = errors.Join(err, cloud.Replay(samples), cloud.Snapshot(), cloud.Wait(2*time.Minute), errors.Join(cloud.Errors...)); err != nil {
		return nil, err
	}
	peaks := map[string]int{}
	for name, pid := range cloud.Running() {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		_, peak, _ := strings.Cut(string(status), "VmHWM:")
		var kilobytes int
		if _, failure := fmt.Sscan(peak, &kilobytes); err != nil || failure != nil {
			return nil, errors.Join(err, failure)
		}
		peaks[name] = kilobytes << 10
	}
	return peaks, nil
}
