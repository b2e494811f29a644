// Package ekslogs reads an EKS cluster's audit and authenticator logs from CloudWatch Logs. It needs only
// logs:FilterLogEvents; with eks:DescribeCluster it can also say which log is switched off.
package ekslogs

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	logstypes "github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"holdfast/internal/core/advice"
	"holdfast/internal/core/fact"
	"holdfast/internal/core/finding"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/scan"
)

// DefaultSpan is how far back a scan reads if it is given no start. Audit logs are large, and searching them is slow.
const DefaultSpan = 24 * time.Hour

// Source is the scan.Source for one cluster.
type Source struct {
	Logs cloudwatchlogs.FilterLogEventsAPIClient
	EKS  eks.DescribeClusterAPIClient
	STS  interface {
		GetCallerIdentity(context.Context, *sts.GetCallerIdentityInput, ...func(*sts.Options)) (*sts.GetCallerIdentityOutput, error)
	}
	// Log names the cluster. Its account may be left empty.
	Log   kubeaudit.Log
	Scope scan.Scope
	Now   time.Time
}

// New returns the source for a cluster, in the configuration's region unless the log names another.
func New(cfg aws.Config, log kubeaudit.Log, scope scan.Scope, now time.Time) Source {
	log.Cluster.Region = cmp.Or(log.Cluster.Region, cfg.Region)
	cfg.Region = log.Cluster.Region
	return Source{cloudwatchlogs.NewFromConfig(cfg), eks.NewFromConfig(cfg), sts.NewFromConfig(cfg), log, scope, now}
}

// stream is one of the two logs that hold facts.
type stream struct {
	kind           types.LogType
	prefix, filter string
	shows          string
}

func streams() []stream {
	return []stream{
		{types.LogTypeAudit, "kube-apiserver-audit", kubeaudit.AuditFilter(), "aws-auth writes and RBAC denials"},
		{types.LogTypeAuthenticator, "authenticator", kubeaudit.AuthenticatorFilter(), "roles refused as unmapped"},
	}
}

// List implements scan.Source, with one input for each log.
func (s Source) List(ctx context.Context, add func(scan.Input)) ([]string, error) {
	cluster := s.Log.Cluster
	if caller, err := s.STS.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}); err == nil { // it needs no permission
		account := aws.ToString(caller.Account)
		if s.Log.Account != "" && s.Log.Account != account {
			return nil, fmt.Errorf("cluster %s is in account %s, and the credentials are for %s: choose others with --profile",
				cluster.Name, s.Log.Account, account)
		}
		s.Log.Account = account
	}
	s.Scope.Until = cmp.Or(s.Scope.Until, s.Now)
	s.Scope.Since = cmp.Or(s.Scope.Since, s.Scope.Until.Add(-DefaultSpan))
	notes := []string{fmt.Sprintf("The logs of cluster %s were searched from %s to %s, for only the lines that can hold a change or a denial.",
		cluster.Name, finding.Stamp(s.Scope.Since), finding.Stamp(s.Scope.Until))}
	enabled, known := s.enabled(ctx)
	for _, log := range streams() {
		name := fmt.Sprintf("%s log of cluster %s in %s", log.kind, cluster.Name, cluster.Region)
		first, err := s.firstLine(ctx, log)
		if _, missing := errors.AsType[*logstypes.ResourceNotFoundException](err); missing {
			cause := "logging is off"
			if !known {
				cause += ", or the cluster is in another region"
			}
			add(scan.Unreadable("cluster "+cluster.Name, fmt.Errorf("%s has no log group %s: %s. %s",
				cluster.Region, kubeaudit.LogGroup(cluster.Name), cause, turnOn(cluster))))
			return nil, nil
		}
		off := known && !slices.Contains(enabled, log.kind)
		switch {
		case err != nil:
			add(scan.Unreadable(name, err))
		case len(first) > 0:
			add(scan.Input{Name: name, Named: true, Log: s.Log, Open: scan.Generate(func(ctx context.Context, w io.Writer) error {
				return s.write(ctx, log, first, w)
			})})
			if off {
				notes = append(notes, fmt.Sprintf("The %s is off now, so recent %s may be missing. %s", name, log.shows, turnOn(cluster)))
			}
		case log.kind == types.LogTypeAudit: // a running API server writes to it every second
			add(scan.Unreadable(name, fmt.Errorf("it has no line in the time asked for, so logging was off. %s", turnOn(cluster))))
		case off || !known:
			notes = append(notes, fmt.Sprintf("The %s is off or empty, so %s were not checked. %s", name, log.shows, turnOn(cluster)))
		}
	}
	return notes, ctx.Err()
}

func turnOn(c fact.Cluster) string { return "Turn it on with: " + advice.EnableLogs(c) }

// enabled lists the logs that are on, and reports whether EKS would say.
func (s Source) enabled(ctx context.Context) (kinds []types.LogType, known bool) {
	out, err := s.EKS.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &s.Log.Cluster.Name})
	if err != nil || out.Cluster == nil || out.Cluster.Logging == nil {
		return nil, false
	}
	for _, setup := range out.Cluster.Logging.ClusterLogging {
		if aws.ToBool(setup.Enabled) {
			kinds = append(kinds, setup.Types...)
		}
	}
	return kinds, true
}

func (s Source) request(log stream) *cloudwatchlogs.FilterLogEventsInput {
	return &cloudwatchlogs.FilterLogEventsInput{
		LogGroupName: aws.String(kubeaudit.LogGroup(s.Log.Cluster.Name)), LogStreamNamePrefix: &log.prefix,
		StartTime: aws.Int64(s.Scope.Since.UnixMilli()), EndTime: aws.Int64(s.Scope.Until.UnixMilli()),
	}
}

// firstLine gives one line of any kind, if there is one. It tells a log that is off from one that is only quiet.
func (s Source) firstLine(ctx context.Context, log stream) ([]logstypes.FilteredLogEvent, error) {
	request := s.request(log)
	request.Limit = aws.Int32(1)
	for pages := s.pages(request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		if len(page.Events) > 0 {
			return page.Events, nil
		}
	}
	return nil, nil
}

func (s Source) pages(request *cloudwatchlogs.FilterLogEventsInput) *cloudwatchlogs.FilterLogEventsPaginator {
	return cloudwatchlogs.NewFilterLogEventsPaginator(s.Logs, request,
		func(o *cloudwatchlogs.FilterLogEventsPaginatorOptions) { o.StopOnDuplicateToken = true })
}

// write gives each page as a subscription would deliver it. If the filter passes nothing it gives the first line, so
// that a quiet log is a clean result and not an empty input.
func (s Source) write(ctx context.Context, log stream, first []logstypes.FilteredLogEvent, w io.Writer) error {
	request := s.request(log)
	request.FilterPattern = &log.filter
	for pages := s.pages(request); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		if len(page.Events) > 0 {
			first = nil
		}
		if err := s.writePayload(page.Events, w); err != nil {
			return err
		}
	}
	return s.writePayload(first, w)
}

func (s Source) writePayload(events []logstypes.FilteredLogEvent, w io.Writer) error {
	payload := kubeaudit.Payload{Owner: s.Log.Account, LogGroup: kubeaudit.LogGroup(s.Log.Cluster.Name), LogEvents: []kubeaudit.LogEvent{}}
	for _, e := range events {
		payload.LogEvents = append(payload.LogEvents, kubeaudit.LogEvent{Timestamp: aws.ToInt64(e.Timestamp), Message: aws.ToString(e.Message)})
	}
	return json.NewEncoder(w).Encode(payload)
}
