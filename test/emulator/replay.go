package emulator

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"holdfast/internal/core/fact"
	"holdfast/internal/core/settings"
	"holdfast/internal/input/cloudtrail"
	"holdfast/internal/input/kubeaudit"
	"holdfast/internal/input/logfile"
	"holdfast/internal/store"
	"holdfast/test/emulator/moto"
)

// Event is one record of a replay: a CloudTrail event, or else a line of a cluster's log.
type Event struct {
	Time     time.Time
	Envelope cloudtrail.Envelope
	Log      kubeaudit.Log
	Line     string
}

// ReadEvents reads every record in a file or a folder, in order of time.
func ReadEvents(root string) ([]Event, error) {
	var all []Event
	regions := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		err = logfile.Each(file, func(e logfile.Entry) error {
			event := Event{Log: e.Log, Line: string(e.Kube), Time: e.Logged}
			if t, err := time.Parse(time.RFC3339, string(e.Skim.Time)); err == nil {
				event.Time = t
			}
			if e.CloudTrail != nil {
				event.Envelope = Envelope(e.CloudTrail)
				event.Envelope.Account = cmp.Or(e.EnvelopeAccount, event.Envelope.Account, moto.Account)
				event.Envelope.Region = cmp.Or(event.Envelope.Region, moto.Region)
				event.Time, _ = time.Parse(time.RFC3339, event.Envelope.Time)
				noteRegion(regions, e.CloudTrail)
			}
			all = append(all, event)
			return nil
		})
		if err != nil && (path == root || !errors.Is(err, logfile.ErrNotALog)) {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	for i := range all {
		if e := &all[i]; e.Line != "" { // a subscription gives no region; in AWS the relay's own is the cluster's
			e.Log.Account, e.Log.Cluster.Name = cmp.Or(e.Log.Account, moto.Account), cmp.Or(e.Log.Cluster.Name, "unknown")
			e.Log.Cluster.Region = cmp.Or(regions[e.Log.Account+e.Log.Cluster.Name], moto.Region)
			if facts, _ := e.Log.Parse([]byte(e.Line), e.Time); len(facts) > 0 && facts[0].Op != fact.OpUse {
				e.Time = facts[0].Time
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Event) int { return a.Time.Compare(b.Time) })
	if all = slices.DeleteFunc(all, func(e Event) bool { return e.Time.IsZero() }); err == nil && len(all) == 0 {
		err = fmt.Errorf("%s holds no CloudTrail or Kubernetes record", root)
	}
	return all, err
}

func noteRegion(regions map[string]string, text []byte) {
	if record, err := cloudtrail.Decode(text); err == nil {
		facts, _ := record.Facts()
		for _, f := range facts {
			regions[f.Account+f.Cluster.Name] = f.Cluster.Region
		}
	}
}

// SettingsFor keeps the rules of some settings, and collects from wherever the events are from. It leaves out all
// that would act on the outside: Slack, email and restore.
func SettingsFor(base *settings.Settings, events []Event) *settings.Settings {
	s := settings.Default()
	s.Windows, s.Retention, s.OwnerTags, s.Watch, s.Mutes, s.Denials = base.Windows, base.Retention, base.OwnerTags, base.Watch, base.Mutes, base.Denials
	s.Accounts, s.Regions, s.Clusters = slices.Clone(base.Accounts), []string{"eu-west-1"}, []settings.Cluster{{Name: "local"}}
	for _, e := range events {
		account, region := cmp.Or(e.Envelope.Account, e.Log.Account), cmp.Or(e.Envelope.Region, moto.Region)
		if account != moto.Account && !slices.Contains(s.AccountIDs(), account) {
			s.Accounts = append(s.Accounts, settings.Account{ID: account})
		}
		if region != moto.Region && !slices.Contains(s.Regions, region) {
			s.Regions = append(s.Regions, region)
		}
		// One relay in an account takes any cluster's lines here, so the name is not part of the settings.
		if relay := (settings.Cluster{Account: account, Name: "local"}); e.Line != "" && account != moto.Account && !slices.Contains(s.Clusters, relay) {
			s.Clusters = append(s.Clusters, relay)
		}
	}
	return &s
}

// Deliver sends one event on its way, now.
func (c *Cloud) Deliver(e Event) error {
	if e.Line != "" {
		return c.PutLogs(e.Log, kubeaudit.LogEvent{Timestamp: e.Time.UnixMilli(), Message: e.Line})
	}
	_, err := c.Put(e.Envelope)
	return err
}

// Replay delivers events one at a time on their own clock, and runs on until the last has settled.
func (c *Cloud) Replay(events []Event) error {
	for _, e := range events {
		if err := c.Advance(e.Time); err != nil {
			return err
		}
		if err := c.Deliver(e); err != nil {
			return err
		}
	}
	return c.Wait(c.Settings.Windows.Settle.D() + store.Tick)
}
