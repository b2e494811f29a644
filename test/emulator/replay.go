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
	"holdfast/test/emulator/records"
)

// Event is one record of a replay: a CloudTrail event, or else a line of a cluster's log.
type Event struct {
	Time     time.Time
	Envelope cloudtrail.Envelope
	Log      kubeaudit.Log
	Line     string
}

// Account is the account that the event is from.
func (e Event) Account() string { return cmp.Or(e.Envelope.Account, e.Log.Account) }

// ReadEvents reads every record that has a time, in a file or a folder, in order of time.
func ReadEvents(root string) ([]Event, error) {
	var events []Event
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		read, err := readFile(path)
		events = append(events, read...)
		isStrayFile := path != root && errors.Is(err, logfile.ErrNotALog)
		if err != nil && !isStrayFile {
			return fmt.Errorf("%s: %w", path, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	regions := clusterRegions(events)
	for i := range events {
		if events[i].Line != "" {
			events[i].placeLine(regions)
		}
	}
	events = slices.DeleteFunc(events, func(e Event) bool { return e.Time.IsZero() })
	if len(events) == 0 {
		return nil, fmt.Errorf("%s holds no CloudTrail or Kubernetes record", root)
	}
	slices.SortStableFunc(events, func(a, b Event) int { return a.Time.Compare(b.Time) })
	return events, nil
}

// ReadFixture is ReadEvents for a test's own files. It adds to each CloudTrail record whatever AWS writes and the file
// leaves out.
func ReadFixture(root string) ([]Event, error) {
	events, err := ReadEvents(root)
	for i, e := range events {
		if e.Line == "" {
			events[i].Envelope.Detail = records.Complete(e.Envelope.Detail)
		}
	}
	return events, err
}

func readFile(path string) ([]Event, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	var events []Event
	err = logfile.Each(file, func(entry logfile.Entry) error {
		events = append(events, eventOf(entry))
		return nil
	})
	return events, err
}

func eventOf(entry logfile.Entry) Event {
	if entry.CloudTrail != nil {
		envelope := Envelope(entry.CloudTrail)
		envelope.Account = cmp.Or(entry.EnvelopeAccount, envelope.Account, moto.Account)
		envelope.Region = cmp.Or(envelope.Region, moto.Region)
		at, _ := time.Parse(time.RFC3339, envelope.Time) // the zero time if it has none
		return Event{Time: at, Envelope: envelope}
	}
	event := Event{Time: entry.Logged, Log: entry.Log, Line: string(entry.Kube)}
	if at, err := time.Parse(time.RFC3339, entry.Time); err == nil {
		event.Time = at
	}
	return event
}

// accountCluster is a cluster as its log names it.
type accountCluster struct{ account, name string }

// clusterRegions finds the regions of the clusters that CloudTrail events mention.
func clusterRegions(events []Event) map[accountCluster]string {
	regions := map[accountCluster]string{}
	for _, e := range events {
		record, err := cloudtrail.Decode(e.Envelope.Detail)
		if err != nil {
			continue
		}
		facts, _ := record.Facts() // a bad record is for ingest to find
		for _, f := range facts {
			regions[accountCluster{f.Account, f.Cluster.Name}] = f.Cluster.Region
		}
	}
	return regions
}

// placeLine fills in whose log a line is from, and when it was written. A subscription gives no region: on AWS the
// relay's own is the cluster's, and here CloudTrail's word is taken.
func (e *Event) placeLine(regions map[accountCluster]string) {
	log := &e.Log
	log.Account = cmp.Or(log.Account, moto.Account)
	log.Cluster.Name = cmp.Or(log.Cluster.Name, "unknown")
	log.Cluster.Region = cmp.Or(regions[accountCluster{log.Account, log.Cluster.Name}], moto.Region)
	facts, _ := log.Parse([]byte(e.Line), e.Time)    // a bad line is for the relay to find
	if len(facts) > 0 && facts[0].Op != fact.OpUse { // a use has only a rounded time
		e.Time = facts[0].Time
	}
}

// localCluster is the one cluster in each account's settings. Its relay takes any cluster's lines here.
const localCluster = "local"

// SettingsFor returns a copy of some settings that collects from wherever the events are from: it has their regions and
// clusters in place of its own, and their accounts beside its own. Everything else stays as it is.
func SettingsFor(base *settings.Settings, events []Event) *settings.Settings {
	s := *base
	s.Accounts = slices.Clone(base.Accounts)
	s.Regions = []string{"eu-west-1"} // most samples need it, so they can share one synthesis
	s.Clusters = []settings.Cluster{{Name: localCluster}}
	for _, e := range events {
		collectFrom(&s, e)
	}
	return &s
}

// collectFrom adds an event's region, its account and a relay for it to the settings, where they are missing.
func collectFrom(s *settings.Settings, e Event) {
	region := cmp.Or(e.Envelope.Region, moto.Region)
	if region != moto.Region && !slices.Contains(s.Regions, region) {
		s.Regions = append(s.Regions, region)
	}
	account := e.Account()
	if account == moto.Account {
		return
	}
	if !slices.Contains(s.AccountIDs(), account) {
		s.Accounts = append(s.Accounts, settings.Account{ID: account})
	}
	cluster := settings.Cluster{Account: account, Name: localCluster}
	if e.Line != "" && !slices.Contains(s.Clusters, cluster) {
		s.Clusters = append(s.Clusters, cluster)
	}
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
	return c.Settle()
}

// Settle runs on until what has been delivered is judged and, where restore is on, until restore has acted on it.
func (c *Cloud) Settle() error {
	w := c.Settings.Windows
	wait := w.Settle.D() + w.RunPause.D() + store.Tick // a replacement is judged once its run has ended
	if c.Settings.Restore.Mode != settings.RestoreOff {
		// Restore looks again at the tick after that. Its attach must then settle, and be judged at a tick too.
		wait += w.Settle.D() + 2*store.Tick
	}
	return c.Wait(wait)
}
