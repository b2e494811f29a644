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

// STS is the one call to STS that a Source makes. It needs no permission.
type STS interface {
	GetCallerIdentity(
		context.Context, *sts.GetCallerIdentityInput, ...func(*sts.Options),
	) (*sts.GetCallerIdentityOutput, error)
}

// Source is the scan.Source for one cluster.
type Source struct {
	Logs cloudwatchlogs.FilterLogEventsAPIClient
	EKS  eks.DescribeClusterAPIClient
	STS  STS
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
	// shows is what a scan cannot check without it.
	shows string
}

func streams() []stream {
	return []stream{
		{types.LogTypeAudit, "kube-apiserver-audit", kubeaudit.AuditFilter(), "aws-auth writes and RBAC denials"},
		{types.LogTypeAuthenticator, "authenticator", kubeaudit.AuthenticatorFilter(), "roles refused as unmapped"},
	}
}

// List implements scan.Source, with one input for each log.
func (s Source) List(ctx context.Context, add func(scan.Input)) ([]string, error) {
	account, err := s.account(ctx)
	if err != nil {
		return nil, err
	}
	s.Log.Account = account
	s.Scope.Until = cmp.Or(s.Scope.Until, s.Now)
	s.Scope.Since = cmp.Or(s.Scope.Since, s.Scope.Until.Add(-DefaultSpan))
	cluster := s.Log.Cluster
	notes := []string{fmt.Sprintf(
		"The logs of cluster %s were searched from %s to %s, for only the lines that can hold a change or a denial.",
		cluster.Name, finding.Stamp(s.Scope.Since), finding.Stamp(s.Scope.Until))}
	note := func(format, name string, log stream) {
		notes = append(notes, fmt.Sprintf(format, name, log.shows)+" "+turnOn(cluster))
	}

	enabled, known := s.enabled(ctx)
	for _, log := range streams() {
		name := fmt.Sprintf("%s log of cluster %s in %s", log.kind, cluster.Name, cluster.Region)
		isOn := slices.Contains(enabled, log.kind)
		first, err := s.firstLine(ctx, log)
		_, noGroup := errors.AsType[*logstypes.ResourceNotFoundException](err)
		switch {
		case noGroup:
			add(scan.Unreadable("cluster "+cluster.Name, noLogGroup(cluster, known)))
			return nil, nil
		case err != nil:
			add(scan.Unreadable(name, err))
		case len(first) > 0:
			write := func(ctx context.Context, w io.Writer) error { return s.write(ctx, log, first, w) }
			add(scan.Input{Name: name, Named: true, Log: s.Log, Open: scan.Generate(write)})
			if known && !isOn {
				note("The %s is off now, so recent %s may be missing.", name, log)
			}
		case log.kind == types.LogTypeAudit: // a running API server writes to it every second
			cause := fmt.Errorf("it has no line in the time asked for, so logging was off. %s", turnOn(cluster))
			add(scan.Unreadable(name, cause))
		case !isOn:
			note("The %s is off or empty, so %s were not checked.", name, log)
		}
	}
	return notes, ctx.Err()
}

// account is the cluster's account: that of the credentials or, if STS does not answer, the one that was given.
func (s Source) account(ctx context.Context) (string, error) {
	account := s.Log.Account
	if caller, err := s.STS.GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{}); err == nil {
		account = aws.ToString(caller.Account)
	}
	if s.Log.Account != "" && s.Log.Account != account {
		return "", fmt.Errorf("cluster %s is in account %s, and the credentials are for %s: choose others with --profile",
			s.Log.Cluster.Name, s.Log.Account, account)
	}
	return account, nil
}

// noLogGroup explains a missing log group. If EKS has described the cluster, it is at least in the right region.
func noLogGroup(c fact.Cluster, described bool) error {
	cause := "logging is off"
	if !described {
		cause += ", or the cluster is in another region"
	}
	return fmt.Errorf("%s has no log group %s: %s. %s", c.Region, kubeaudit.LogGroup(c.Name), cause, turnOn(c))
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
	lines := []kubeaudit.LogEvent{} // never null, which would not be a log
	for _, e := range events {
		lines = append(lines, kubeaudit.LogEvent{Timestamp: aws.ToInt64(e.Timestamp), Message: aws.ToString(e.Message)})
	}
	group := kubeaudit.LogGroup(s.Log.Cluster.Name)
	return json.NewEncoder(w).Encode(kubeaudit.Payload{Owner: s.Log.Account, LogGroup: group, LogEvents: lines})
}
