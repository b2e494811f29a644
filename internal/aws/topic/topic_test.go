package topic

import (
	"encoding/json"
	"strings"
	"testing"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
)

func TestAMessageIsJSONForProgramsAndTextForEmailAndFitsSNS(t *testing.T) {
	hostile := strings.Repeat("\"\\\x1b\n", 6000)
	f := finding.Finding{ID: "abc", Kind: finding.Flap, Status: finding.Open, Severity: finding.High, Account: "123456789012", Cause: hostile, Fix: hostile}
	for range 500 {
		f.Losses = append(f.Losses, finding.Loss{Holder: fact.Holder("role/é\n" + strings.Repeat("x", 200)), Command: hostile[:4000]})
	}
	in := Input(new(f.Alert()))
	var message struct{ Default, Email string }
	var alert finding.Finding
	if json.Unmarshal([]byte(*in.Message), &message) != nil || json.Unmarshal([]byte(message.Default), &alert) != nil || len(alert.Losses)+alert.MoreLosses != 500 {
		t.Fatalf("the default message is not the finding: %.200s", *in.Message)
	}
	if !strings.HasPrefix(message.Email, "high flap, open, in 123456789012\n") || strings.Contains(message.Email, "\x1b") {
		t.Errorf("the email is %.200q", message.Email)
	}
	if len(*in.Message) > 250<<10 || len(*in.Subject) >= 100 || strings.ContainsAny(*in.Subject, "\né") {
		t.Errorf("%d bytes, under the subject %q", len(*in.Message), *in.Subject)
	}
}
