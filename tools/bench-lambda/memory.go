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
	if err := prepare(ctx, cloud, slack.URL+"/hook"); err != nil {
		return nil, err
	}
	if err := exercise(cloud, samples); err != nil {
		return nil, err
	}
	peaks := map[string]int{}
	for name, pid := range cloud.Running() {
		peaks[name], err = peakBytes(pid)
		if err != nil {
			return nil, err
		}
	}
	return peaks, nil
}

const trust = `{"Statement":[{"Effect":"Allow","Action":"sts:AssumeRole",` +
	`"Principal":{"Service":"lambda.amazonaws.com"}}]}`

// prepare makes the Slack secret, and the roles for the snapshot to find.
func prepare(ctx context.Context, cloud *emulator.Cloud, webhook string) error {
	cfg := cloud.Config(moto.Account, cloud.Region)
	secret := &secretsmanager.CreateSecretInput{Name: &cloud.Settings.Slack.Secret, SecretString: &webhook}
	if _, err := secretsmanager.NewFromConfig(cfg).CreateSecret(ctx, secret); err != nil {
		return err
	}
	client := iam.NewFromConfig(cfg)
	for i := range 200 {
		role := &iam.CreateRoleInput{RoleName: new(fmt.Sprint("app-", i)), AssumeRolePolicyDocument: new(trust)}
		if _, err := client.CreateRole(ctx, role); err != nil {
			return err
		}
	}
	return nil
}

func exercise(cloud *emulator.Cloud, samples []emulator.Event) error {
	if err := cloud.Replay(samples); err != nil {
		return err
	}
	if err := cloud.Snapshot(); err != nil {
		return err
	}
	if err := cloud.Wait(2 * time.Minute); err != nil {
		return err
	}
	return errors.Join(cloud.Errors...)
}

// peakBytes reads a process's highest resident memory.
func peakBytes(pid int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, err = fmt.Sscan(peak, &kilobytes)
	return kilobytes << 10, err
}
